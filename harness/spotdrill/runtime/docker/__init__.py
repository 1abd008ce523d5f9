"""The Docker runtime: each task is one or more containers, on a network whose only way out is the gateway."""
