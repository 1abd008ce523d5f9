"""Behaviour that AWS does not document, as settings."""

from spotdrill.spec.values import Duration, Model


class Assumptions(Model):
    metadata_lead: Duration = 0  # how long DesiredStatus reads STOPPED before the signal
    stale_delete_applies: bool = False  # whether a superseded receipt handle still deletes
    abandoned_poll_counts: bool = True  # whether a receive that nobody read uses up a delivery
