"""A real gateway on a real backend, with a clock that the test moves."""

import asyncio
import copy
import functools
import secrets
import threading
from contextlib import AsyncExitStack, contextmanager
from pathlib import Path

import boto3
import botocore.session
from botocore.config import Config
from botocore.loaders import Loader

from spotdrill.aws import Account
from spotdrill.clock import Clock
from spotdrill.driver.options import Options
from spotdrill.driver.stage import open_stage
from spotdrill.evidence.witness import Witness
from spotdrill.gateway.caller import Caller
from spotdrill.gateway.gateway import Gateway
from spotdrill.history.ids import IdFinder
from spotdrill.history.journal import Journal
from spotdrill.history.ledger import Ledger
from spotdrill.spec.testbed import Testbed

NO_RETRIES = Config(retries={"total_max_attempts": 1}, parameter_validation=False, s3={"addressing_style": "path"})

# The element names of SQS's Query protocol, from the API reference.
QUERY_LISTS = {
    "AttributeNameList": "AttributeName",
    "MessageAttributeNameList": "MessageAttributeName",
    "MessageSystemAttributeList": "MessageSystemAttributeName",
    "MessageList": "Message",
    "QueueUrlList": "QueueUrl",
    "TagKeyList": "TagKey",
    "BatchResultErrorEntryList": "BatchResultErrorEntry",
}
QUERY_MAPS = {
    "QueueAttributeMap": ("Attribute", "Name"),
    "MessageSystemAttributeMap": ("Attribute", "Name"),
    "MessageBodyAttributeMap": ("MessageAttribute", "Name"),
    "MessageBodySystemAttributeMap": ("MessageSystemAttribute", "Name"),
    "TagMap": ("Tag", "Key"),
}


class QueryLoader(Loader):
    """Has botocore speak Query to SQS, as it did before 1.31.82, so that code which is not ours reads the gateway."""

    def load_service_model(self, service_name, type_name, api_version=None):
        model = super().load_service_model(service_name, type_name, api_version)
        if (service_name, type_name) != ("sqs", "service-2"):
            return model
        model = copy.deepcopy(model)
        model["metadata"].update(protocol="query", protocols=["query"])
        del model["metadata"]["awsQueryCompatible"]
        for name, operation in model["operations"].items():
            if "output" in operation:
                operation["output"]["resultWrapper"] = f"{name}Result"
        for name, shape in model["shapes"].items():
            if shape["type"] == "list" and shape.get("flattened"):
                shape["member"]["locationName"] = QUERY_LISTS.get(name, shape["member"]["shape"])
            elif name in QUERY_MAPS:
                shape["locationName"], shape["key"]["locationName"] = QUERY_MAPS[name]
                shape["value"]["locationName"] = "Value"
        return model


@functools.cache
def session(protocol):
    core = botocore.session.Session()
    if protocol == "query":
        core.register_component("data_loader", QueryLoader())
    return boto3.Session(botocore_session=core)


class NoFaults:
    def __init__(self, testbed, journal):
        finder = IdFinder(journal.ledger)
        witness = Witness(testbed, finder, journal, str)
        self.ids_in = finder.ids_in_payload
        self.is_result, self.saw_write = witness.is_result, witness.saw_write

    async def called(self, call):
        pass

    async def reach(self, call, point, ids, queue=None):
        return True

    def waited_in_vain(self, caller):
        pass

    def watches_calls(self, caller):
        return False

    def sqs_error(self, caller, kind, is_batch):
        return None

    def write_error(self, caller):
        return None

    def jobs_in(self, ids, queue, group):
        return ()


class Engine:
    """An event loop in a thread, with a backend."""

    def __init__(self, loop):
        self.loop = loop
        self.backend = None

    def run(self, work):
        return asyncio.run_coroutine_threadsafe(work, self.loop).result()

    def call(self, function, *args):
        async def in_loop():
            return function(*args)

        return self.run(in_loop())


@contextmanager
def open_engine(backend):
    engine, stack = Engine(asyncio.new_event_loop()), AsyncExitStack()
    thread = threading.Thread(target=engine.loop.run_forever)
    thread.start()
    try:
        options = Options(Path(), 0, backend=backend)
        engine.backend = engine.run(stack.enter_async_context(open_stage(options, []))).backend
        yield engine
    finally:
        engine.run(stack.aclose())
        engine.loop.call_soon_threadsafe(engine.loop.stop)
        thread.join()
        engine.loop.close()


class Rig:
    def __init__(self, engine, protocol="json", **settings):
        self.engine, self.protocol = engine, protocol
        self.account = Account(str(10**11 + secrets.randbelow(10**11)), "us-east-1")
        self.clock = Clock("virtual", epoch=1_800_000_000)
        self.events, self.failures = [], []
        recorder = Journal(self.clock, Ledger(), None, None)
        recorder.subscribe(self.events.append)
        testbed = Testbed.model_validate({"services": {"worker": {"command": "true"}}, **settings})
        parts = (
            testbed,
            self.account,
            self.clock,
            recorder,
            NoFaults(testbed, recorder),
            engine.backend.url,
            self.failures.append,
        )
        self.gateway = engine.call(Gateway, *parts)
        self.caller = self.open("worker-1")
        self.sqs = self.client("sqs")

    def open(self, name):
        return self.engine.run(self.gateway.open(Caller(name)))

    def client(self, service, caller=None, **config):
        url = (caller or self.caller).url
        return session(self.protocol).client(service, endpoint_url=url, config=NO_RETRIES.merge(Config(**config)))

    def backend_client(self, service):
        url = self.engine.run(self.engine.backend.url())
        keys = {"aws_access_key_id": self.account.id, "aws_secret_access_key": "test"}
        return session("json").client(service, endpoint_url=url, config=NO_RETRIES, **keys)

    def advance(self, seconds):
        self.engine.call(self.clock.advance, seconds)

    def sync(self):
        self.engine.run(self.gateway.inlet.sweep())

    def close(self):
        self.engine.run(self.gateway.close())
        assert self.failures == []
