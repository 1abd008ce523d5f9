"""Runs a scenario: wires the parts together and acts out the faults."""
