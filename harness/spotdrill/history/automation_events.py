"""Events of rules, functions, state machines and schedules."""
