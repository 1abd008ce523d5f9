"""SQS in memory, on the scenario's clock. Nothing here does I/O or awaits."""
