"""A page that is one file and needs no network: its styles, scripts and data all lie inside it."""

import base64
import gzip
import hashlib
from collections.abc import Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, tostring

import msgspec

from spotdrill.report.html.markup import add

_ASSETS = Path(__file__).with_name("assets")
_COMPRESSION = 3  # higher levels take twice as long, and save a tenth


class Page:
    def __init__(self, title: str, styles: Sequence[Path] = (), scripts: Sequence[Path] = ()) -> None:
        """`styles` follow base.css. `scripts` follow base.js, and are joined with it into one module."""
        self._script = _joined([_ASSETS / "base.js", *scripts]) if scripts else ""
        fingerprint = base64.b64encode(hashlib.sha256(self._script.encode()).digest()).decode()
        policy = f"default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{fingerprint}'"
        self._root = Element("html", lang="en")
        head = add(self._root, "head")
        add(head, "meta", charset="utf-8")
        add(head, "meta", name="viewport", content="width=device-width, initial-scale=1")
        add(head, "meta", http_equiv="Content-Security-Policy", content=policy)
        add(head, "title", f"{title} (spotdrill)")
        add(head, "style").text = _joined([_ASSETS / "base.css", *styles])
        self.body = add(self._root, "body")

    def add_data(self, value: object, **attributes: str) -> None:
        """For `readData` in a script. It is packed, so it costs the browser nothing until it is asked for."""
        packed = gzip.compress(msgspec.json.encode(value), _COMPRESSION, mtime=0)
        add(self.body, "script", type="application/gzip", **attributes).text = base64.b64encode(packed).decode()

    def finish(self) -> bytes:
        if self._script:
            add(self.body, "script", type="module").text = self._script
        return f"<!doctype html>\n{tostring(self._root, 'unicode', method='html')}\n".encode(errors="replace")


def _joined(files: Sequence[Path]) -> str:
    return "\n".join(file.read_text(encoding="utf-8") for file in files)
