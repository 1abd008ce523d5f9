"""The fake ECS: scheduler, placement, task metadata and API."""
