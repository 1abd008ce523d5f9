"""The Query protocol, against botocore's own serializer and parser."""

from datetime import UTC, datetime

from botocore.parsers import QueryParser
from botocore.serialize import QuerySerializer
from hypothesis import given
from hypothesis import strategies as st

from spotdrill.gateway.query import parse_request, render_reply
from tests.gateway.rig import session

TEXT = st.text(st.characters(exclude_categories=["Cs", "Cc", "Cn"], include_characters="\t\n\r"), min_size=1)
ATTRIBUTES = st.dictionaries(
    TEXT, st.fixed_dictionaries({"DataType": st.just("String"), "StringValue": TEXT}), min_size=1, max_size=3
)
ENTRY = st.fixed_dictionaries(
    {"Id": TEXT, "MessageBody": TEXT}, optional={"DelaySeconds": st.integers(0, 900), "MessageAttributes": ATTRIBUTES}
)
MESSAGE = st.fixed_dictionaries({"MessageId": TEXT, "Body": TEXT}, optional={"MessageAttributes": ATTRIBUTES})


def operation(service, action):
    return session("query")._session.get_service_model(service).operation_model(action)


def form(service, action, params):
    fields = QuerySerializer().serialize_to_request(params, operation(service, action))["body"]
    return {name: str(value) for name, value in fields.items()}


def read(service, action, xml):
    response = {"status_code": 200, "headers": {}, "body": xml.encode()}
    reply = QueryParser().parse(response, operation(service, action).output_shape)
    del reply["ResponseMetadata"]
    return reply


@given(st.lists(ENTRY, min_size=1, max_size=12), st.randoms())
def test_request_parses_whatever_the_order_of_its_fields(entries, random):
    params = {"QueueUrl": "http://127.0.0.1/1/jobs", "Entries": entries}
    fields = list(form("sqs", "SendMessageBatch", params).items())
    random.shuffle(fields)
    assert parse_request("sqs", "SendMessageBatch", dict(fields)) == params


@given(st.lists(MESSAGE, min_size=1, max_size=3))
def test_reply_reads_back(messages):
    result = {"Messages": messages}
    assert read("sqs", "ReceiveMessage", render_reply("sqs", "ReceiveMessage", result, "id")) == result


def test_lists_that_are_not_flattened_and_times():
    moment = datetime(2027, 1, 2, 3, 4, 5, tzinfo=UTC)
    datum = {"MetricName": "m", "Value": 1.5, "Dimensions": [{"Name": "a", "Value": "b"}]}
    fields = form("cloudwatch", "PutMetricData", {"Namespace": "n", "MetricData": [datum | {"Timestamp": moment}]})
    assert parse_request("monitoring", "PutMetricData", fields)["MetricData"] == [
        datum | {"Timestamp": moment.timestamp()}
    ]


def test_an_attribute_name_may_go_unnumbered():
    assert parse_request("sqs", "ReceiveMessage", {"AttributeName": "All"}) == {"AttributeNames": ["All"]}
