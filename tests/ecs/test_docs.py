import re

import pytest
import yaml

from spotdrill.spec.assumptions import Assumptions
from tests.ecs.rig import make_testbed
from tests.support import ROOT

PAGE = (ROOT / "docs" / "ecs.md").read_text()


def test_each_assumption_is_listed_once_with_its_default():
    table = PAGE.partition("## Assumptions")[2].partition("\n## ")[0]
    rows = re.findall(r"^\| `(\w+)` \| `?([^|`]+)`? \|", table, re.MULTILINE)
    assert sorted(name for name, _ in rows) == sorted(Assumptions.model_fields)
    assert Assumptions.model_validate(dict(rows)) == Assumptions()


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
