"""What an endpoint answers at a stub's host, at AWS's and at any other."""

import http.client
import json
import socket
import ssl

import pytest

from spotdrill.gateway.authority import authority
from spotdrill.history.events import Evidence, Refused
from spotdrill.history.stub_events import Effect
from tests.gateway.rig import NO_RETRIES, session
from tests.support import wait_until

JOB, HOST = "job-0000000a", "api.payments.example"
PAYMENTS = {
    "host": [HOST, "*.cards.example"],
    "once": True,
    "routes": {
        "POST /v1/charges": {"status": 201, "json": {"for": ["${job.id}"]}, "headers": {"Request-Id": "r"}},
        "GET /v1/charges/{id}": {"body": "paid"},
        "POST /v1/tokens": {"once": False},
        "/v1/broken": 500,
    },
}


@pytest.fixture
def rig(embedded, make_rig):
    return make_rig(embedded, stubs={"payments": PAYMENTS, "mail": {}}, done={"stub": "mail"})


@pytest.fixture
def bundle(tmp_path):
    (tmp_path / "ca.pem").write_bytes(authority().files["authority.pem"])
    return str(tmp_path / "ca.pem")


def connect(rig, host=HOST, bundle=None):
    """As in a fence, where the name leads to the endpoint."""
    connection = http.client.HTTPConnection(host)
    connection.sock = socket.create_connection(("127.0.0.1", rig.caller.port))
    if bundle:
        context = ssl.create_default_context(cafile=bundle)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        connection.sock = context.wrap_socket(connection.sock, server_hostname=host)
    return connection


def call(connection, method, path, body=None, headers=None):
    connection.request(method, path, body, headers or {})
    reply = connection.getresponse()
    return reply.status, reply.read().decode()


def of_kind(rig, kind):
    return [event for event in rig.events if isinstance(event, kind)]


@pytest.mark.parametrize(("host", "is_tls"), [(HOST, True), (HOST, False), ("eu.cards.example", True)])
def test_routes_answer_on_one_connection(rig, bundle, host, is_tls):
    connection = connect(rig, host, bundle if is_tls else None)
    assert call(connection, "POST", "/v1/charges", JOB + " " * 300_000) == (201, json.dumps({"for": [JOB]}))
    assert call(connection, "GET", "/v1/charges/ch_1?expand=1") == (200, "paid")
    assert [call(connection, "POST", path, JOB)[0] for path in ("/v1/tokens", "/v1/broken", "/api/x")] == [
        200,
        500,
        404,
    ]
    connection.close()
    assert [effect.ids for effect in of_kind(rig, Effect)] == [(JOB,)]
    assert ["no route for POST /api/x" in refusal.error for refusal in of_kind(rig, Refused)] == [True]


def test_stub_with_no_host_is_at_its_url_and_only_its_writes_are_evidence(rig):
    connection = http.client.HTTPConnection("127.0.0.1", rig.caller.port)
    assert call(connection, "GET", "/stubs/mail/job-0000000b") == (200, "{}")
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    assert call(connection, "POST", "/stubs/mail/send", f"text=%22{JOB}%22", form) == (200, "{}")
    connection.close()
    assert [evidence.id for evidence in of_kind(rig, Evidence)] == [JOB]


def test_idempotency_key_is_found_in_each_usual_place_and_never_saved(rig):
    connection = connect(rig)
    call(connection, "POST", "/v1/charges", JOB, {"X-Idempotency-Key": "secret-7"})
    call(connection, "POST", "/v1/charges?idempotencyKey=secret-7", JOB)
    call(connection, "POST", "/v1/charges", json.dumps({"order": JOB, "idempotency_key": "secret-7"}))
    call(connection, "POST", "/v1/charges", f"order={JOB}&idempotency_key=other")
    connection.close()
    *same, other = (effect.key for effect in of_kind(rig, Effect))
    assert (len(set(same)), "" in (*same, other), other in same, "secret" in repr(rig.events)) == (
        1,
        False,
        False,
        False,
    )


def test_unknown_host_is_refused_and_named(rig, bundle):
    with pytest.raises(ssl.SSLError):
        connect(rig, "api.other.example", bundle)
    assert call(connect(rig, "plain.example"), "GET", "/api/v1/task-protection")[0] == 403
    found = [(refusal.action, refusal.error.partition(":")[0]) for refusal in of_kind(rig, Refused)]
    assert found == [("HTTPS to api.other.example:443", "NetworkClosed"), ("HTTP to plain.example", "NetworkClosed")]


def test_client_with_its_own_authorities_is_told_what_to_do(rig):
    with pytest.raises(ssl.SSLCertVerificationError), socket.create_connection(("127.0.0.1", rig.caller.port)) as wire:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).wrap_socket(wire, server_hostname=HOST)
    [refusal] = wait_until(lambda: of_kind(rig, Refused), 20)
    assert "${stubs.NAME.url}" in refusal.error


def test_sdk_that_ignores_the_endpoint_reaches_the_gateway_through_its_proxy(rig, bundle):
    """The proxy is the endpoint, so these names are never looked up."""

    def client(service, url):
        config = NO_RETRIES.merge(
            type(NO_RETRIES)(proxies={"https": rig.caller.url}, s3={"addressing_style": "virtual"})
        )
        return session("json").client(service, endpoint_url=url, verify=bundle, config=config)

    client("sqs", "https://sqs.us-east-1.amazonaws.com").create_queue(QueueName="by-name")
    s3 = client("s3", "https://s3.us-east-1.amazonaws.com")
    s3.create_bucket(Bucket="files")
    s3.put_object(Bucket="files", Key="a b/é", Body=b"x")
    assert "by-name" in rig.gateway.queues
    assert rig.client("s3").get_object(Bucket="files", Key="a b/é")["Body"].read() == b"x"
