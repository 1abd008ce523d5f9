import re

import pytest
import yaml

from tests.ecs.rig import make_testbed
from tests.support import ROOT


@pytest.mark.parametrize("page", ["ecs.md", "scaling.md"])
def test_the_examples_make_a_valid_testbed(page):
    data = {}
    for example in re.findall(r"```yaml\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL):
        data |= yaml.safe_load(example)
    data.pop("steps", None)
    stated = data.pop("service", {}) | data.pop("worker")
    services = data.pop("services", {})
    services["worker"] = {"command": "work"} | services.get("worker", {}) | stated
    assert make_testbed(services=services, **data).services["worker"].model_fields_set >= stated.keys()
