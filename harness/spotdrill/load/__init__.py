"""Reads testbed and scenario files, and the infrastructure files that they import, into the models of `spec`."""
