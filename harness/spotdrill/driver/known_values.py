"""Every value that a plan hands to its worker, and the pieces of them that a program may print on their own."""

import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self
from urllib.parse import unquote

from spotdrill.driver.masker import URL_PASSWORD
from spotdrill.load.references import texts
from spotdrill.spec.given import LOOKS_SECRET, TRIVIAL, Given, is_given
from spotdrill.spec.variables import literal_parts, references

# In a value, unlike a log line, nothing follows the URL, so its password may hold anything.
_OWN_PASSWORD = re.compile(r"://[^/@\s:]*:(?!\d+/)(.+)@")
_ASSIGNMENT = re.compile(r"([A-Za-z][\w.-]{0,80})=([^\s&;]+)")


@dataclass(frozen=True)
class KnownValues:
    secrets: frozenset[str]
    others: frozenset[str]

    @classmethod
    def of(cls, files: Iterable[Any], given: Iterable[Given] = ()) -> Self:
        """`files` are testbeds and scenarios as plain data."""
        found = [piece for value in (*given, *_values_in(files)) for piece in _pieces(value)]
        secrets = frozenset(piece.value for piece in found if _is_secret(piece))
        return cls(secrets, frozenset(piece.value for piece in found) - secrets)


def _is_secret(given: Given) -> bool:
    return given.is_secret or bool(LOOKS_SECRET.search(given.name) and not TRIVIAL.fullmatch(given.value))


def _values_in(files: Iterable[Any]) -> Iterator[Given]:
    for path, text in (entry for file in files for entry in texts(file)):
        for name in (name.removeprefix("env.") for name in references(text) if name.startswith("env.")):
            yield Given(name, os.environ.get(name, ""), is_secret=True)
        # Of one such as `postgres://app:password@${endpoint.host}`, the text around the variable.
        for part in literal_parts(text):
            if is_given(path):
                yield Given(str(path[-1]), part, path[-2] == "secrets")
            else:
                yield from (Given("", found[2], is_secret=True) for found in URL_PASSWORD.finditer(part))


def _pieces(given: Given) -> Iterator[Given]:
    yield given
    passwords = [*_OWN_PASSWORD.findall(given.value), *(found[2] for found in URL_PASSWORD.finditer(given.value))]
    yield from (Given("", text, is_secret=True) for password in passwords for text in (password, unquote(password)))
    # A query, a connection string or a list of options.
    yield from (Given(name, unquote(value)) for name, value in _ASSIGNMENT.findall(given.value))
    if given.value.lstrip().startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            for path, text in texts(json.loads(given.value)):
                yield from _pieces(Given(str(path[-1]), text))
