"""A scenario's dependencies as processes, and what they share with those in containers."""
