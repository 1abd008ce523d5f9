"""The endpoint that each task calls in place of AWS."""
