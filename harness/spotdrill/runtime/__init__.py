"""Where tasks run: as processes, as containers, or not at all."""
