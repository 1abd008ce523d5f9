"""Smithy's RPC v2 CBOR protocol, to and from the JSON protocol's shapes, by botocore's codec."""

import io
from typing import Any

from spotdrill.aws import ApiError, Json
from spotdrill.gateway.query import operation_of, service_model

PROTOCOL = "rpc-v2-cbor"
_ERROR_MEMBERS = {"__type": {"type": "string"}, "message": {"type": "string"}}


def parse_request(body: bytes) -> Json:
    from botocore.parsers import BaseCBORParser, ResponseParserError  # slow to import, and few SDKs speak CBOR

    try:
        params = BaseCBORParser(timestamp_parser=float).parse_data_item(io.BufferedReader(io.BytesIO(body or b"\xa0")))
    except (ResponseParserError, OverflowError, MemoryError) as error:
        raise ValueError(f"it is not CBOR ({error})") from None
    if not isinstance(params, dict):
        raise ValueError("it is not a map")
    return params


def render_reply(service: str, action: str, result: Json) -> bytes:
    shape = operation_of(service, action).output_shape
    return _encoded(service, shape, result) if shape else b""


def render_error(service: str, error: ApiError) -> bytes:
    from botocore.model import DenormalizedStructureBuilder

    shape = DenormalizedStructureBuilder().with_members(_ERROR_MEMBERS).build_model()
    return _encoded(service, shape, {"__type": f"com.amazonaws.cloudwatch#{error.code}", "message": error.message})


def _encoded(service: str, shape: Any, value: Json) -> bytes:
    """botocore encodes only requests, so the reply is passed as the input of an operation."""
    from botocore.model import OperationModel
    from botocore.serialize import RpcV2CBORSerializer

    operation = OperationModel({"name": "Reply"}, service_model(service))
    operation.input_shape = shape
    return bytes(RpcV2CBORSerializer().serialize_to_request(value, operation)["body"])
