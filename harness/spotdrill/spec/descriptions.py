"""What each key means: the docstring under its field, for the JSON Schemas and the manual's reference.

pydantic's `use_attribute_docstrings` would parse each model's source at import, and so slow every command's start.
"""

import ast
import functools
import inspect
import itertools

from pydantic import BaseModel


def descriptions(model: type[BaseModel]) -> dict[str, str]:
    """By each key as it is written in a file. A field with no docstring is left out."""
    bases = [base for base in reversed(model.__mro__) if issubclass(base, BaseModel) and base.model_fields]
    found = {name: text for base in bases for name, text in _own_docstrings(base).items()}
    return {field.alias or name: found[name] for name, field in model.model_fields.items() if name in found}


@functools.cache
def _own_docstrings(model: type) -> dict[str, str]:
    [definition] = ast.parse(inspect.getsource(model)).body
    found = {}
    for statements in itertools.pairwise(ast.iter_child_nodes(definition)):
        match statements:
            case ast.AnnAssign(target=ast.Name(id=name)), ast.Expr(value=ast.Constant(value=str(text))):
                found[name] = " ".join(text.split())
    return found
