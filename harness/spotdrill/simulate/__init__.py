"""Months of a testbed in seconds: the real scheduler and automation, with inert tasks and a model of the queue."""
