"""A team's own files, read as a testbed: Dockerfiles, Compose files, task definitions and templates."""
