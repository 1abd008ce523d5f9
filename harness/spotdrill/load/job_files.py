"""Checks the rows and the objects that each job is given, before anything starts."""

from spotdrill.load.document import Document
from spotdrill.spec.resources import BUCKET_NAME
from spotdrill.spec.testbed import Testbed
from spotdrill.spec.variables import references

_IN_A_KEY = ("job.id", "job.number")


def check_job_files(document: Document, testbed: Testbed) -> None:
    for path, content in testbed.jobs.objects.items():
        where, (bucket, _, key) = ("jobs", "objects", path), path.partition("/")
        if not (BUCKET_NAME.fullmatch(bucket) and key):
            raise document.error(where, "is not a bucket and a key. Write it like uploads/${job.id}.png")
        if other := next((name for name in references(key) if name not in _IN_A_KEY), None):
            raise document.error(where, f"uses ${{{other}}}, but a key can hold only ${{job.id}} and ${{job.number}}")
        if content.file is not None and not testbed.path(content.file).is_file():
            raise document.error((*where, "file"), f"is {content.file!r}, which is not a file. Check the path")
    for name, row in testbed.jobs.rows.items():
        table = testbed.resources.tables.get(name)
        keys = [key for key in (table.key, table.sort_key) if key] if table else list(row)
        if lacking := next((key for key in keys if key not in row), None):
            raise document.error(("jobs", "rows", name), f"lacks the table's key `{lacking}`. Add it")
        if not any(variable in _IN_A_KEY for key in keys for variable in references(str(row[key]))):
            raise document.error(
                ("jobs", "rows", name), "has no ${job.id} in its key, so jobs would overwrite each other. Add it"
            )
