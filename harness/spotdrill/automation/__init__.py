"""What reacts to the cluster: alarms, scaling, rules, functions and schedules."""
