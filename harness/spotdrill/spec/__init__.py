"""Testbeds and scenarios, as frozen models."""
