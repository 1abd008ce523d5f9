"""Pure functions from a history to findings and a verdict."""
