import re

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


def test_the_examples_make_a_valid_testbed():
    data = {}
    for example in re.findall(r"```yaml\n(.*?)```", PAGE, re.DOTALL):
        data |= yaml.safe_load(example)
    del data["steps"]
    data["services"]["worker"] |= data.pop("service")
    assert make_testbed(**data).services["worker"].scaling.policies[0].alarm == "backlog"
