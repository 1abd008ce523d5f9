"""What happened in a scenario: frozen events, their JSONL store, and the ledger that they add up to."""
