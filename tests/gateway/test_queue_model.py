"""The gateway's queue against a small model, with the clock jumping anywhere."""

from dataclasses import dataclass

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from spotdrill.aws import Account, ApiError
from spotdrill.clock import Clock
from spotdrill.history.ledger import Ledger
from spotdrill.spec.assumptions import Assumptions
from spotdrill.sqs.client import Client
from spotdrill.sqs.message import Draft
from spotdrill.sqs.queue import Context, Poll
from spotdrill.sqs.queue_api import QueueApi

MAX_RECEIVES = 3
SECONDS = st.sampled_from([0, 1, 5, 20, 30])


@dataclass
class Modelled:
    group: str
    hidden_until: float
    receives: int = 0
    handle: str | None = None


class StandardQueue(RuleBasedStateMachine):
    fifo = False

    def __init__(self):
        super().__init__()
        self.clock, self.ledger = Clock("virtual"), Ledger()
        account = Account("1" * 12, "us-east-1")
        api = QueueApi(Context(account, self.clock, self.ledger.apply, Assumptions()))
        suffix, kind = (".fifo", {"FifoQueue": "true"}) if self.fifo else ("", {})
        self.dead = api.create(f"dead{suffix}", kind)
        policy = f'{{"deadLetterTargetArn": "{self.dead.arn}", "maxReceiveCount": {MAX_RECEIVES}}}'
        self.queue = api.create(f"jobs{suffix}", kind | {"RedrivePolicy": policy})
        self.caller = Client("worker")
        self.model = {}  # in the order sent
        self.handles = []
        self.sent = 0

    def is_hidden(self, message):
        return message.hidden_until > self.clock.now()

    def deliverable(self):
        self.forget_dead_letters()
        blocked, free = set(), []
        for id, message in self.model.items():
            if self.is_hidden(message):
                blocked.add(message.group)
            elif not (self.fifo and message.group in blocked):
                free.append(id)
        return free

    def forget_dead_letters(self):
        for id in self.dead.messages.keys() & self.model.keys():
            assert self.model.pop(id).receives == MAX_RECEIVES

    def on_delivery(self, leases, poll):
        free = self.deliverable()
        for lease in leases:
            message = self.model[lease.message.id]
            if self.fifo:
                assert lease.message.id == next(id for id in free if self.model[id].group == message.group)
            free.remove(lease.message.id)  # so it was held by nobody
            message.receives += 1
            message.hidden_until, message.handle = self.clock.now() + poll.visibility, lease.handle
            assert lease.message.receives == message.receives <= MAX_RECEIVES
            self.handles.append((lease.message.id, lease.handle))
        assert len(leases) == poll.limit or not free

    @rule(group=st.sampled_from("ab"), delay=SECONDS)
    def send(self, group, delay):
        self.sent += 1
        delay = 0 if self.fifo else delay
        draft = Draft("x", delay=delay, group=group, deduplication_id=str(self.sent) if self.fifo else None)
        self.model[self.queue.send(draft, (), None).id] = Modelled(group, self.clock.now() + delay)
        self.queue.dispatch()

    @rule(limit=st.integers(1, 3), visibility=SECONDS, wait=st.sampled_from([0, 1, 20]))
    def receive(self, limit, visibility, wait):
        poll = Poll(self.caller, limit, visibility, self.clock.now())
        leases = self.queue.take(poll)
        self.on_delivery(leases, poll)
        if wait and not leases:
            deadline = self.clock.now() + wait

            def answer(leases):
                assert self.clock.now() <= deadline if leases else self.clock.now() == deadline
                if leases:  # timers of one instant fire one by one, so others may be about to come free
                    poll.limit = len(leases)
                    self.on_delivery(leases, poll)

            poll.answer = answer
            self.queue.wait(poll, wait)
        self.clock.advance(0)

    def pick(self, number):
        id, handle = self.handles[-1 - number % len(self.handles)]
        message = self.model.get(id)
        return id, handle, message if message and message.handle == handle else None

    @precondition(lambda self: self.handles)
    @rule(number=st.integers(0, 5))
    def delete(self, number):
        id, handle, newest = self.pick(number)
        if self.fifo and id in self.model and not (newest and self.is_hidden(newest)):
            with pytest.raises(ApiError, match="expired"):
                self.queue.delete(handle, self.caller)
            return
        self.queue.delete(handle, self.caller)
        if newest:
            del self.model[id]
        self.queue.dispatch()
        self.clock.advance(0)

    @precondition(lambda self: self.handles)
    @rule(number=st.integers(0, 5), seconds=SECONDS)
    def change_visibility(self, number, seconds):
        id, handle, newest = self.pick(number)
        if id not in self.model or (self.fifo and not (newest and self.is_hidden(newest))):
            with pytest.raises(ApiError, match="not available"):
                self.queue.change_visibility(handle, seconds, self.caller, False, self.clock.now())
            return
        self.model[id].hidden_until = self.clock.now() + seconds
        self.queue.change_visibility(handle, seconds, self.caller, seconds == 0, self.clock.now())
        self.queue.dispatch()
        self.clock.advance(0)

    @rule(seconds=st.sampled_from([0.5, 1, 4, 19, 31, 400]))
    def jump(self, seconds):
        self.clock.advance(seconds)

    @invariant()
    def nothing_is_lost_or_kept_waiting(self):
        self.clock.advance(0)
        deliverable = self.deliverable()
        assert list(self.queue.messages) == list(self.model)
        assert self.queue.visible == sum(not self.is_hidden(it) for it in self.model.values())
        assert self.queue.has_deliverable == bool(deliverable)
        assert not (deliverable and self.caller.waiting_polls)

    @invariant()
    def ledger_has_one_open_lease_for_each_message_in_flight(self):
        self.clock.advance(0)
        leases = [lease for lease in self.ledger.leases.values() if lease.until > self.clock.now()]
        flying = [(id, each.hidden_until) for id, each in self.model.items() if each.handle and self.is_hidden(each)]
        assert sorted((lease.received.message, lease.until) for lease in leases) == sorted(flying)
        assert not any(lease.reappeared for lease in leases)


class FifoQueue(StandardQueue):
    fifo = True


TestStandardQueue, TestFifoQueue = StandardQueue.TestCase, FifoQueue.TestCase
TestStandardQueue.settings = TestFifoQueue.settings = settings(max_examples=80, stateful_step_count=50)
