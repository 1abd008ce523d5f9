"""Makes a process task a machine of its own, with its own ports and disk, and no route out.

`namespaces`, `disk` and `network` run in the keeper, with the standard library alone. `doors` runs in the harness.
"""
