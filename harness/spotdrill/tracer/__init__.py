"""Puts unmodified programs on a clock that can jump. docs/clock.md has the method.

It runs as a process of its own, on this machine or in a container, so it imports only the standard library.
"""
