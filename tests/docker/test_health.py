"""Health checks run inside the container."""

import pytest

pytestmark = pytest.mark.docker


def test_a_check_that_never_passes_in_its_image_is_inconclusive(spotdrill, base_image):
    task = {"image": base_image, "command": "sleep 600", "init": True}
    services = {
        "well": task | {"health_check": "test -f /.dockerenv", "health_timing": {"interval": 5}},
        "ill": task | {"health_check": "false", "health_timing": {"interval": 20, "retries": 1}},
    }
    spotdrill.write("spotdrill.yaml", {"queues": {}, "services": services})
    ran = spotdrill("run", spotdrill.write("case.yaml", {"duration": "1m"}), "--backend", "embedded")
    assert [(event["task"], event["status"]) for event in ran.events("case", "health-changed")] == [
        ("well-1", "HEALTHY")
    ]
    assert ran.status == 3
    assert "The health check of ill-1 never passed. It last exited with status 1" in ran.output
