"""The same worker with one mistake each. Run one as `spotdrill run -- python twins.py NAME`."""

import sys

import psycopg
from worker import Worker


class ChargesTwice(Worker):
    def charge(self, order, cents, headers):
        return super().charge(order, cents, {})


class DeletesAfterAFailedCommit(Worker):
    def mark_paid(self, order, charge):
        try:
            super().mark_paid(order, charge)
        except psycopg.Error as error:
            print("the order was not saved:", error)


class LocksForEver(Worker):
    def lock(self, order):
        return self.cache.set(f"lock:{order}", 1, nx=True)


class FailsAtShutdown(Worker):
    def render(self, order):
        if not (is_rendered := super().render(order)):
            self.sql("update orders set status = 'failed' where id = %s", order)
        return is_rendered


TWINS = {
    "charges-twice": ChargesTwice,
    "deletes-after-failed-commit": DeletesAfterAFailedCommit,
    "locks-for-ever": LocksForEver,
    "fails-at-shutdown": FailsAtShutdown,
}
TWINS[sys.argv[1]]().run()
