"""How long the commands take that start no worker. Run it with `python -m tests.benchmarks.start_up`."""

import json
import re
import statistics

import yaml

from tests.benchmarks.measure import scratch, timed
from tests.support import ROOT, WORKERS

RUNS = 11
RESOURCES = 500
BOMB = 'resource "aws_sqs_queue" "q" { name = [for a in range(999) : [for b in range(999) : range(999)]] }'


def large_template():
    """Copies of the probe fleet's stack, each with its own logical ids and names."""
    resources = json.loads((ROOT / "tests/onboarding/files/probe-fleet.template.json").read_text())["Resources"]
    names = re.compile('"(' + "|".join([*resources, "mcp-probe-[a-z-]+"]) + ')"')
    merged = {}
    for copy in range(RESOURCES // len(resources)):
        merged |= json.loads(names.sub(rf'"C{copy}\1"', json.dumps(resources)))
    spare = {f"Spare{number}": {"Type": "AWS::SQS::Queue"} for number in range(RESOURCES - len(merged))}
    return {"Resources": merged | spare}


def large_module():
    """Copies of a module with a queue, a service and its scaling, each with its own labels and names."""
    folder = ROOT / "tests/infrastructure/cases/tf-a-jsonencode/infra"
    text = (folder / "main.tf").read_text().partition('output "')[0] + (folder / "scaling.tf").read_text()
    labels = r'(?:resource|data) "\w+" "|\baws_\w+\.|\blocal\.|^  (?=name    =|is_prod|image   =|env =)'
    names = re.compile(rf'({labels}|(?<=name            = ")|(?<=name    = "))(?=[a-z])', re.MULTILINE)
    copies = (names.sub(rf"\1c{copy}_", text) for copy in range(-(-RESOURCES // text.count('resource "'))))
    return "".join([*copies, *((folder / name).read_text() for name in ("variables.tf", "versions.tf"))])


def main():
    with scratch() as spotdrill:
        template = large_template()
        spotdrill.write("large.json", json.dumps(template, indent=1))
        spotdrill.write("large.yaml", yaml.safe_dump(template))
        for name, text in {"large": large_module(), "loop": 'module "m" { source = "./" }', "bomb": BOMB}.items():
            (spotdrill.folder / name).mkdir()
            spotdrill.write(f"{name}/main.tf", text)
        spotdrill.write("large/terraform.tfvars", 'environment = "prod"\nimage_tag = 1')
        spotdrill.write("misspelt.yaml", "worker: {command: w, stop_timout: 9}")
        spotdrill.write("broken.yaml", "worker: {command: [")
        spotdrill.write(
            "bomb.yaml", "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(99))
        )
        init = ["init", "--no-run", "--force"]
        cases = {
            "--help": (0, "--help"),
            "a misspelt key": (2, "run", "-f", "misspelt.yaml"),
            "broken YAML": (2, "run", "-f", "broken.yaml"),
            "an alias bomb": (2, "run", "-f", "bomb.yaml"),
            "list": (0, "list"),
            "init, from a task definition": (0, *init, ROOT / "tests/onboarding/files/task-definition.json"),
            f"init, from {RESOURCES} resources in JSON": (0, *init, "large.json"),
            f"init, from {RESOURCES} resources in YAML": (0, *init, "large.yaml"),
            f"init, from {RESOURCES} resources in Terraform": (0, *init, "large"),
            "a module that calls itself": (2, *init, "loop"),
            "a module that explodes": (2, *init, "bomb"),
            "doctor": (0, "doctor", "-f", WORKERS / "minimal/spotdrill.yaml"),
        }
        print(f"| Command | Median of {RUNS} | Fastest |\n|---|---|---|")
        for name, (status, *words) in cases.items():
            runs = [timed(spotdrill, *words) for _ in range(RUNS)]
            assert {run.outcome.status for run in runs} == {status}, runs[0].outcome.output
            seconds = [run.seconds for run in runs]
            print(f"| {name} | {statistics.median(seconds):.2f} s | {min(seconds):.2f} s |")


if __name__ == "__main__":
    main()
