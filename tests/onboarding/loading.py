"""Reads testbeds in this process, which is quicker than running the command."""

import shutil
from pathlib import Path

import pytest
import yaml

from spotdrill.errors import SpecError
from spotdrill.load.plan import load_testbed, read_testbed

FILES = Path(__file__).with_name("files")


class Project:
    def __init__(self, folder):
        self.folder = folder

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        content = content if isinstance(content, str | bytes) else yaml.safe_dump(content, sort_keys=False)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def copy(self, name):
        return Path(shutil.copy(FILES / name, self.folder))

    def load(self, testbed):
        document = read_testbed(self.write("spotdrill.yaml", testbed))
        self.notes = "\n".join(document.notes)
        return load_testbed(document)

    def refusal(self, testbed):
        with pytest.raises(SpecError) as raised:
            self.load(testbed)
        return str(raised.value).replace(f"{self.folder}/", "")
