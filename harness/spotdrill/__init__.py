"""A local testbed and chaos harness for SQS workers on Fargate Spot."""

__version__ = "0.2.0"
