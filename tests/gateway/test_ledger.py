"""Whose lease a visibility change moves, when its handle has lapsed or been superseded."""

import pytest

from spotdrill.history.ledger import Ledger
from tests.gateway.test_conformance import Q


@pytest.fixture
def q(embedded, make_rig):
    queue = Q(make_rig(embedded))
    queue.send()
    return queue


def leases_of(q):
    return list(Ledger(history=q.rig.events).leases.values())


def test_heartbeat_after_a_release_undoes_it(q):
    q.change(handle := q.take(), 0)
    q.change(handle, 100)
    [lease] = leases_of(q)
    assert (lease.until, lease.released, lease.reappeared, lease.lapses) == (100, None, None, ())
    assert lease.hidden_again is lease.acts[1]
    assert not lease.task.holding


def test_late_heartbeat_holds_the_message_again_and_the_lapse_is_kept(q):
    handle = q.take()
    q.rig.advance(40)
    q.change(handle, 100)
    [lease] = leases_of(q)
    assert (lease.until, lease.reappeared, [lapse.t for lapse in lease.lapses]) == (140, None, [30])
    assert lease.task.holding == {lease}


def test_late_release_ends_the_rivals_lease_and_is_a_release_of_neither(q):
    old = q.take()
    q.rig.advance(30)
    q.take()
    q.rig.advance(5)
    q.change(old, 0)
    first, rival = leases_of(q)
    assert (first.until, first.released, rival.until, rival.released) == (30, None, 35, None)
    assert rival.moved_by is first.acts[0]
    assert (first.hidden_again, rival.hidden_again, rival.acts) == (None, None, ())


def test_rival_that_released_is_not_charged_with_what_an_older_handle_hides(q):
    old = q.take()
    q.rig.advance(30)
    q.change(q.take(), 0)
    q.change(old, 100)
    q.rig.advance(100)
    first, rival = leases_of(q)
    assert (rival.until, rival.released, rival.hidden_again) == (30, rival.acts[0], None)
    assert (first.until, first.reappeared.t, first.hidden_again) == (130, 130, first.acts[0])
