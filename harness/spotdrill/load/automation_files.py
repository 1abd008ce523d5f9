"""Where `automation` meets the rest of a testbed, and the disk. A saved history is judged again without these."""

from pathlib import Path

from spotdrill.awslang.timetable import agreeing_rate
from spotdrill.errors import suggest
from spotdrill.load.document import Document, read_document
from spotdrill.load.text_files import local_path
from spotdrill.spec.automation import Function, name_in
from spotdrill.spec.testbed import Testbed

_EXTENSIONS = {"python": (".py", "/__init__.py"), "node": (".js", ".mjs", ".cjs")}


def with_definitions(document: Document) -> Document:
    """Read in each state machine whose `definition` names a file."""
    automation = document.data.get("automation")
    machines = automation.get("state_machines") if isinstance(automation, dict) else None
    for name, machine in machines.items() if isinstance(machines, dict) else ():
        file = machine.get("definition") if isinstance(machine, dict) else None
        if isinstance(file, str) and file.endswith((".json", ".yaml", ".yml")):
            read = read_document(local_path(Path(document.data.get("folder", ".")), file))
            where = ("automation", "state_machines", name, "definition")
            data = {"automation": {"state_machines": {name: {"definition": read.data}}}}
            document = document.overlaid(Document(data, {where + path: it for path, it in read.origins.items()}))
    return document


def check_automation(document: Document, testbed: Testbed) -> None:
    automation = testbed.automation
    for name, function in automation.functions.items():
        if function.source is None and not language_of(function, folder := testbed.path(function.code)):
            problem = f"names the file {function.handler.rpartition('.')[0]}, but {folder} has no such handler"
            raise document.error(("automation", "functions", name, "handler"), f"{problem}. Check `code`")
    for name, rule in automation.rules.items():
        if rule.schedule and (right := agreeing_rate(rule.schedule)) != rule.schedule:
            problem = f"is {rule.schedule!r}, which EventBridge refuses for a rule. Write {right}"
            raise document.error(("automation", "rules", name, "schedule"), problem)
    known = [*automation.topics, *automation.functions, *testbed.resources.topics]
    for name, alarm in testbed.alarms.items() if automation.functions else ():
        for key in ("alarm_actions", "ok_actions", "insufficient_data_actions"):
            for action in getattr(alarm, key):
                if name_in(action) not in known:
                    problem = f"names {action!r}, which is not a topic or a function here. {suggest(action, known)}"
                    raise document.error(("alarms", name, key), problem)


def language_of(function: Function, folder: Path) -> str | None:
    """`python` or `node`; None if the folder has no file for the handler."""
    module = function.handler.rpartition(".")[0]
    stems = {"python": module.replace(".", "/"), "node": module}
    for language, extensions in _EXTENSIONS.items():
        exists = function.source is not None or any((folder / f"{stems[language]}{it}").is_file() for it in extensions)
        if exists and (function.runtime or language).startswith(language):
            return language
    return None
