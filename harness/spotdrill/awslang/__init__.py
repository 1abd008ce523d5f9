"""AWS's small languages: event patterns, JSONPath, metric math, States Language and schedule expressions."""
