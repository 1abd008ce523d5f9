"""`from:`, the team's own file that a testbed is read from."""

from pydantic import Field

from spotdrill.spec.values import Model, Text, bare_value_is


class Source(Model):
    file: Text
    services: tuple[Text, ...] = ()  # by default all of a template's, or the likeliest of a Compose file's
    container: Text | None = None  # the worker, in a task that has several
    var_files: tuple[Text, ...] | None = None  # Terraform's -var-file. Empty says that none is meant
    parameters: dict[str, Text] = Field(default_factory=dict)  # also placeholders, exports and variables

    _short_form = bare_value_is("file")
