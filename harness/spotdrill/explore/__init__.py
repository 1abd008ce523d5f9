"""Finding the interruption that breaks a worker, shrinking it, and replaying it."""
