"""Expressions, variables and limits. The expected values follow Terraform's documentation of the language."""

import json

import pytest

from spotdrill.load.terraform.expressions import Evaluation, Scope
from spotdrill.load.terraform.syntax import parse_file
from spotdrill.load.terraform.values import first_unknown, is_unknown, unknown

SERVICE = """
resource "aws_ecs_task_definition" "t" {
  container_definitions = jsonencode([{ name = "w", image = "w", environment = [{ name = "V", value = local.v }] }])
}
"""


def evaluate(source, folder):
    block = parse_file(f"value = {source}", "main.tf")
    return Scope(Evaluation(folder), {"u": unknown("is a mystery")}).field(block, "value")


@pytest.mark.parametrize(
    ("source", "value"),
    [
        ("1 + 2 * 3 - 4 / 2", 5),
        ("[-7 % 3, 7 / 2, 0.1 * 300, 2 -1]", [-1, 3.5, 30, 1]),
        ("false ? 1 : true ? 2 : 3", 2),
        ('[1 == "1", true == 1, "2" > 1, !false && 1 < 2, [1] == [1]]', [False, False, True, True, True]),
        ("(1 /* one */\n # and\n - 2)", -1),
        (r'"a\n\"b\" \u00e9 \\n $${x} %%{y} # no comment"', 'a\n"b" é \\n ${x} %{y} # no comment'),
        ('"$${A:-${1 + 1}}"', "${A:-2}"),
        ('"${[1]}"', [1]),
        ('"a\xa0b"', "a\xa0b"),
        ('"a ${~ "b" ~} c%{ if false }d%{ else }e%{ endif }"', "abce"),
        ('<<-E\n    a\\n\n      ${"b"}\n    E', "a\\n\n  b\n"),
        ("<<E\n%{ for n in [1, 2] ~}\n  x${n}\n%{ endfor ~}\nE", "  x1\n  x2\n"),
        ("<<E\nE", ""),
        ("[for k, v in {b = 1, a = 2} : k]", ["a", "b"]),
        ('[for k, v in toset(["b", "a", "b"]) : "${k}${v}"]', ["aa", "bb"]),
        ("{for n in [1, 2, 3] : n % 2 => n... if n > 0}", {"1": [1, 3], "0": [2]}),
        ('{(lower("A")) = 1, "b": 2\n for = 3}', {"a": 1, "b": 2, "for": 3}),
        ("[[{a = [1]}][*].a[0], [{a = [1]}].*.a[0], null[*]]", [[1], [1], []]),
        ("[{a = [{b = 1}]}][*].a[*].b", [[1]]),
        ('[try({}.a, [][0], 3), can(regex("^a", "b")), try(length(null), 4)]', [3, False, 4]),
        ('format("%s-%03d %.1f %v %q %[1]s %%", "a", 7, 2, [1], "q")', 'a-007 2.0 [1] "q" a %'),
        ('formatlist("%s:%s", ["a", "b"], "c")', ["a:c", "b:c"]),
        ('[replace("a.b", ".", "$1"), replace("ab", "/(a)(?P<x>b)/", "$x$1")]', ["a$1b", "ba"]),
        ('regexall("([[:alpha:]])(\\\\d)", "a1 b2")', [["a", "1"], ["b", "2"]]),
        ('[coalesce("", null, 0), lookup({a = null}, "a", 1), element([1, 2], 3), one([])]', [0, None, 2, None]),
        ('[max([1, 5]...), substr("hello", -3, 2), title("a b"), tonumber("1.50")]', [5, "ll", "A B", 1.5]),
        ("flatten([[1, [2]], range(3, 0, -2), slice([7, 8, 9], 1, 2)])", [1, 2, 3, 1, 8]),
        ('[compact(["", "a"]), distinct([2, 1, 2]), setproduct([1], [2, 3])]', [["a"], [2, 1], [[1, 2], [1, 3]]]),
        ('jsonencode({b = "<", a = 1.0})', '{"a":1,"b":"\\u003c"}'),
        ('yamldecode(yamlencode({a = ["x", 1, true, null]}))', {"a": ["x", 1, True, None]}),
        ('templatestring("$${a}!", {a = 1})', "1!"),
        # What stands beside an unknown value is known.
        (
            '[false && u, u || true, "a${u}" != "", length([u, u]), merge({a = u}, {b = 1}).b]',
            [False, True, True, 2, 1],
        ),
        ('jsondecode(replace(jsonencode({a = u, b = "1"}), "\\"1\\"", "1")).b', 1),
        ('jsondecode("{\\"a\\": ${u}, \\"b\\": 2}").b', 2),
    ],
)
def test_expressions(source, value, tmp_path):
    assert json.dumps(evaluate(source, tmp_path)) == json.dumps(value)


@pytest.mark.parametrize(
    "source",
    [
        "u ? 1 : 2", "u == 1", '"a${u}" == "ab"', "u != null", "-u", "!u", "true && u", "u.a[0]", "[1][u]", "u[*].a",
        "try(u.a, 30)", "can(u.a)", 'lookup(u, "a", 30)', "lookup({a = 1}, u, 30)", "coalesce(u, 30)",
        "merge({a = 30}, u).a", "{a = 30, (u) = 1}.a", "min(u, 30)", "length(u)", 'length("a${u}")',
        "length(flatten([[1], u]))", "length(compact([u]))", "contains([u], 1)", "[for n in [1] : n if u]",
        'try(cidrhost("10.0.0.0/8", 1), 30)', 'try(file("missing"), 30)', "{}.a", "1 / 0",
    ],
)  # fmt: skip
def test_what_turns_on_an_unknown_value_is_unknown_and_never_a_default(source, tmp_path):
    assert is_unknown(evaluate(source, tmp_path))


def test_an_unknown_value_keeps_its_reason(tmp_path):
    assert first_unknown(evaluate('upper(join("-", ["a", format("%s", u)]))', tmp_path)) == unknown("is a mystery")


def value_of(project, **source):
    return project.load({"from": {"file": ".", **source}, "queues": {}}).services["t"].env["V"]


def test_variables_come_in_terraforms_order(project, monkeypatch):
    project.write("main.tf", SERVICE + 'variable "v" { default = "default" }\nlocals { v = var.v }')
    assert value_of(project) == "default"
    monkeypatch.setenv("TF_VAR_v", "shell")
    assert value_of(project) == "shell"
    for name in ("terraform.tfvars", "terraform.tfvars.json", "a.auto.tfvars.json", "b.auto.tfvars"):
        project.write(name, json.dumps({"v": name}) if name.endswith("json") else f'v = "{name}"')
        assert value_of(project) == name
    for name in ("x.tfvars", "y.tfvars"):
        project.write(name, f'v = "{name}"')
    assert value_of(project, var_files=["y.tfvars", "x.tfvars"]) == "x.tfvars"
    assert value_of(project, var_files=["x.tfvars"], parameters={"v": "stated"}) == "stated"
    assert "Use `v`" in project.refusal({"from": {"file": ".", "parameters": {"V": 1}}})


def test_a_variable_takes_its_declared_type(project):
    variable = 'variable "v" { type = set(object({ n = number, s = optional(string, 5) })) }'
    project.write("main.tf", f"{SERVICE}{variable}\nlocals {{ v = jsonencode(var.v) }}")
    assert value_of(project, parameters={"v": '[{n = "1", extra = 2}, {n = 1}]'}) == '[{"n":1,"s":"5"}]'


def test_a_sensitive_variable_is_known_as_a_secret(project):
    from spotdrill.load.plan import read_testbed

    project.write(
        "main.tf", SERVICE + 'variable "v" {\n sensitive = true\n default = "sesame"\n}\nlocals { v = var.v }'
    )
    assert ("v", "sesame", True) in read_testbed(project.write("own.yaml", "from: .")).given


def test_whether_scaling_exists_is_asked_for(project):
    target = 'variable "on" {}\nresource "aws_appautoscaling_target" "t" { count = var.on ? 1 : 0 }'
    project.write("main.tf", f"{SERVICE}locals {{ v = 1 }}\n{target}")
    assert "aws_appautoscaling_target.t is left out: whether it exists needs the variable on" in project.refusal(
        "from: ."
    )
    assert value_of(project, parameters={"on": False}) == "1"


def doubling(first, step, last="local.a60"):
    lines = (f"a{n + 1} = {step.replace('@', f'local.a{n}')}" for n in range(400))
    return "locals {\n" + "\n".join([f"a0 = {first}", *lines, f"v = {last}"]) + "\n}"


@pytest.mark.parametrize(
    ("source", "refusal"),
    [
        ("locals {\n v = local.w\n w = local.v\n}", "main.tf:7: is part of a circle of references, through local.v"),
        ('locals { v = 1 }\nmodule "m" { source = "./" }', "nests modules deeper than the limit of 16"),
        ('locals { v = 1 }\nresource "aws_sqs_queue" "q" { count = 1e30 }', "the limit of 10,000 instances"),
        (doubling('"x"', '"${@}${@}"'), "the limit of 5 MiB"),
        (doubling('"xx"', 'replace(@, "x", @)'), "the limit of"),
        (doubling("[1]", "[@, @]", "jsonencode(local.a60)"), "the limit of 500,000 steps"),
        (doubling("[1]", "concat(@, @)"), "the limit of 500,000 steps"),
        (doubling("1", "@", "local.a400"), "deeper than the limit of 300"),
        ("locals { v = [for a in range(999) : [for b in range(999) : [for c in range(999) : 1]]] }", "500,000 steps"),
        ("locals { v = range(1e9) }", "Terraform's limit of 1,024"),
        ("locals { v = setproduct(range(999), range(999)) }", "the limit of 100,000 values"),
        ("locals { v = " + "[" * 99 + "]" * 99 + " }", "the limit of 64 levels"),
        ("locals { v = " + "-" * 9999 + "1 }", "the limit of"),
        ("locals {\n v = = 1\n}", "main.tf:6: is not valid HCL"),
        ('locals {\n v = "a\n}', "main.tf:6: has a string that does not end"),
        ("locals {\n v = <<E\n}", "main.tf:6: opens a heredoc that is never closed"),
        ('locals { v = "%{ if true }" }', "main.tf:5: has `%{...}` directives that do not pair up"),
        ("locals {\n v = 1\n v = 2\n}", "main.tf:7: repeats `v` from line 6"),
        ("locals { v = 1 }\nlocals { v = 2 }", "main.tf:6: declares locals.v again, after main.tf:5"),
    ],
    ids=lambda text: text[:40],
)
def test_refusals(project, source, refusal):
    project.write("main.tf", SERVICE + source)
    assert refusal in project.refusal("from: .")
