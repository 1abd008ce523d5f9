"""Python values in place of files."""

import json
import os
from collections.abc import Mapping
from typing import Any

from spotdrill.load.document import Document

Settings = Mapping[str, Any]


def as_document(settings: Settings, name: str) -> Document:
    """A path may stand wherever text does."""
    return Document.of(json.loads(json.dumps(dict(settings), default=os.fspath)), name)
