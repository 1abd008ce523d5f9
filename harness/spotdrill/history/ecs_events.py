"""Events of the fake ECS, its alarms and its scaling."""
