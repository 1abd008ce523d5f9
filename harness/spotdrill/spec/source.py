"""`from:`, the team's own file that a testbed is read from."""

from pydantic import Field

from spotdrill.spec.values import Model, Text, bare_value_is


class Source(Model):
    file: Text
    """Its path. May stand alone."""
    services: tuple[Text, ...] = ()
    """By default all of a template's, or the likeliest of a Compose file's."""
    container: Text | None = None
    """The worker among several. By default an essential one that mentions a queue."""
    var_files: tuple[Text, ...] | None = None
    """Terraform's `-var-file`. An empty list means none."""
    parameters: dict[str, Text] = Field(default_factory=dict)
    """Values for parameters, exports, placeholders and variables."""

    _short_form = bare_value_is("file")
