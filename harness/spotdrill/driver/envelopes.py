"""A job as SNS or S3 would hand it to a queue."""

import base64
import hashlib
import json
import uuid
from datetime import UTC, datetime
from urllib.parse import quote_plus

from spotdrill.aws import Account, Json


def s3_event(bucket: str, key: str, content: bytes, number: int, account: Account, epoch: float) -> str:
    record = {
        "eventVersion": "2.1",
        "eventSource": "aws:s3",
        "awsRegion": account.region,
        "eventTime": _timestamp(epoch),
        "eventName": "ObjectCreated:Put",
        "userIdentity": {"principalId": f"AWS:{account.id}"},
        "requestParameters": {"sourceIPAddress": "127.0.0.1"},
        "responseElements": {"x-amz-request-id": f"{number:016X}", "x-amz-id-2": "spotdrill"},
        "s3": {
            "s3SchemaVersion": "1.0",
            "configurationId": "spotdrill",
            "bucket": {"name": bucket, "ownerIdentity": {"principalId": account.id}, "arn": f"arn:aws:s3:::{bucket}"},
            "object": {
                "key": quote_plus(key, safe="/"),  # S3 encodes it, and a worker must undo that
                "size": len(content),
                "eTag": hashlib.md5(content, usedforsecurity=False).hexdigest(),
                "sequencer": f"{number:018X}",
            },
        },
    }
    return json.dumps({"Records": [record]})


def sns_notification(topic: str, message: str, attributes: Json, account: Account, epoch: float) -> str:
    """Without raw delivery, the attributes travel inside the body. Nothing here can sign as SNS does."""
    notification = {
        "Type": "Notification",
        "MessageId": str(uuid.uuid4()),
        "TopicArn": account.arn("sns", topic),
        "Message": message,
        "Timestamp": _timestamp(epoch),
        "SignatureVersion": "1",
        "Signature": base64.b64encode(b"unsigned").decode(),
        "SigningCertURL": "https://sns.invalid/certificate.pem",
        "UnsubscribeURL": "https://sns.invalid/?Action=Unsubscribe",
    }
    inside = {
        name: {"Type": it["DataType"], "Value": it.get("StringValue") or it["BinaryValue"]}
        for name, it in attributes.items()
    }
    return json.dumps(notification | ({"MessageAttributes": inside} if inside else {}))


def _timestamp(epoch: float) -> str:
    return datetime.fromtimestamp(epoch, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
