"""What the tests of imported infrastructure look at."""

ANY_IMAGE = {"worker": {"image": "any"}}


def own_testbed(project, name="spotdrill.yaml"):
    return project.load((project.folder / name).read_text())


def strategy(service):
    return {provider.name: (provider.base, provider.weight) for provider in service.capacity_providers}


def figures(testbed):
    """The visibility timeout, maxReceiveCount, stop timeout and strategy."""
    queue, service = testbed.jobs_queue, testbed.services[testbed.main_service]
    return queue.visibility_timeout, queue.max_receive_count, service.stop_timeout, strategy(service)
