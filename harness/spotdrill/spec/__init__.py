"""Testbed and scenario files, read into frozen models."""
