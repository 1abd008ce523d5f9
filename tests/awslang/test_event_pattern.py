"""The filters of EventBridge's guide to content filtering, each with a value that matches and one that does not."""

import pytest

from spotdrill.awslang.event_pattern import matcher, render_template


@pytest.mark.parametrize(
    ("wanted", "hit", "miss"),
    [
        ("a", ["b", "a"], "A"),
        (1, 1.0, True),
        (None, None, ""),
        ({"prefix": "a."}, "a.b", "axb"),
        ({"suffix": {"equals-ignore-case": ".PNG"}}, "a.png", "a.jpg"),
        ({"equals-ignore-case": "spot"}, "Spot", "Spots"),
        ({"wildcard": r"a*\*"}, "abc*", "abc"),
        ({"anything-but": ["a", "b"]}, "c", "b"),
        ({"anything-but": 0}, 137, 0),
        ({"anything-but": {"prefix": "Spot"}}, "User", "SpotInterruption"),
        ({"numeric": [">", 0, "<=", 5]}, 5, "5"),
        ({"cidr": "10.0.0.0/24"}, "10.0.0.9", "10.0.1.9"),
        ({"exists": True}, None, {"inner": 1}),
        ({"exists": False}, [], 0),
    ],
)
def test_filters(wanted, hit, miss):
    matches = matcher({"detail": {"x": [wanted]}})
    assert matches({"detail": {"x": hit}})
    assert not matches({"detail": {"x": miss}})
    assert matches({}) == (wanted == {"exists": False})


def test_alternatives_and_lists_of_objects():
    matches = matcher({"detail": {"$or": [{"containers": {"exitCode": [137]}}, {"stopCode": ["Spot"]}]}})
    assert matches({"detail": {"containers": [{"exitCode": 0}, {"exitCode": 137}]}})
    assert matches({"detail": {"stopCode": "Spot"}})
    assert not matches({"detail": {"containers": [{"exitCode": 0}]}})


@pytest.mark.parametrize(
    "wanted", ["a", [], {}, [["a"]], [{"prefx": "a"}], [{"prefix": 1}], [{"wildcard": "a**"}], [{"cidr": "a/b"}]]
)
def test_refusals(wanted):
    with pytest.raises(ValueError, match="EventBridge refuses"):
        matcher({"x": wanted})


def test_templates():
    values = {"name": "a", "detail": {"k": "v"}}
    filled = render_template('{"n": <name>, "d": <detail>, "s": "<name> <detail> <other>"}', values)
    assert filled == '{"n": "a", "d": {"k": "v"}, "s": "a {k: v} <other>"}'
