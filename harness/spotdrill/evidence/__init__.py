"""How a job is seen to be done: by a line of output, a write, or the team's own command."""
