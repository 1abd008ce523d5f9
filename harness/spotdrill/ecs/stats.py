"""Docker stats as the metadata endpoint serves them. The shape is Fargate's; the figures are an idle container's."""

from spotdrill.aws import Json
from spotdrill.ecs.names import docker_id
from spotdrill.ecs.task import Task
from spotdrill.ecs.task_shape import iso_date

_SAMPLE_SECONDS = 10
_CPUS = 2
_USED_BYTES = 32 * 2**20
_BLOCK_COUNTERS = (
    "io_service_bytes_recursive",
    "io_serviced_recursive",
    "io_queue_recursive",
    "io_service_time_recursive",
    "io_wait_time_recursive",
    "io_merged_recursive",
    "io_time_recursive",
    "sectors_recursive",
)


def container_stats(task: Task, date: float, with_rates: bool) -> Json | None:
    if task.exited:
        return None
    uptime = date - task.dates["createdAt"] + _SAMPLE_SECONDS
    memory = {"rss": _USED_BYTES, "cache": 0, "inactive_file": 0, "hierarchical_memory_limit": task.spec.memory * 2**20}
    traffic = {f"{way}_{what}": 0 for way in ("rx", "tx") for what in ("bytes", "packets", "errors", "dropped")}
    stats = {
        "read": iso_date(date),
        "preread": iso_date(date - _SAMPLE_SECONDS),
        "name": task.service,
        "id": docker_id(task),
        "num_procs": 0,
        "pids_stats": {},
        "storage_stats": {},
        "blkio_stats": {name: [] for name in _BLOCK_COUNTERS},
        "cpu_stats": _cpu(uptime),
        "precpu_stats": _cpu(uptime - _SAMPLE_SECONDS),
        # A container with no limit of its own reports the kernel's "unlimited".
        "memory_stats": {"usage": _USED_BYTES, "max_usage": _USED_BYTES, "stats": memory, "limit": 2**63 - 4096},
        "networks": {"eth1": traffic},
    }
    return stats | {"network_rate_stats": {"rx_bytes_per_sec": 0, "tx_bytes_per_sec": 0}} if with_rates else stats


def _cpu(uptime: float) -> Json:
    # The system's counter must move, or a client that works out a percentage divides by zero.
    return {
        "cpu_usage": {"total_usage": 0, "percpu_usage": [0] * _CPUS, "usage_in_kernelmode": 0, "usage_in_usermode": 0},
        "system_cpu_usage": int(uptime * _CPUS * 1e9),
        "online_cpus": _CPUS,
        "throttling_data": {"periods": 0, "throttled_periods": 0, "throttled_time": 0},
    }
