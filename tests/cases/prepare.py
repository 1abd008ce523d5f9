"""Apps on real third-party worker libraries, each with the result that its testbed's first lines expect.

`prepare` copies one into a cache and installs what it needs there.
"""

import fcntl
import hashlib
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from uv import find_uv_bin

HERE = Path(__file__).resolve().parent
CACHE = HERE.parents[1] / ".cache" / "cases"
GOPATH = Path("/usr/share/gocode")  # Debian's golang-github-aws-aws-sdk-go-v2-dev


class Unavailable(Exception):
    """This machine lacks the language that a case is written in."""


@dataclass(frozen=True)
class Case:
    file: Path
    expect: str  # a finding's kind, or `pass`
    cause: str | None
    scenarios: list[str]
    severity: str = "fail"
    prints: str = ""

    @property
    def name(self):
        return self.file.parent.name if self.file.stem == "spotdrill" else self.file.stem


def read_case(file):
    header = dict(
        line[2:].split(": ", 1) for line in file.read_text().splitlines() if line[:2] == "# " and ": " in line
    )
    extras = {key: header[key] for key in ("severity", "prints") if key in header}
    return Case(file, header["expect"], header.get("cause"), header["scenarios"].split(), **extras)


def third_party_cases():
    return [read_case(file) for file in sorted(HERE.glob("*/*/spotdrill.yaml"))]


def cases_in(folder):
    return [read_case(file) for file in sorted(folder.glob("*/*.yaml"))]


def ready(file):
    """The testbed file to run, with whatever its folder needs installed, and the variables to run it with."""
    if not any(file.with_name(name).exists() for name in ("package.json", "requirements.txt", "main.go")):
        return file, {}
    folder, env = prepare(file.parent)
    return folder / file.name, env


def prepare(folder):
    """Returns a copy of the folder that is ready to run, and the variables to run it with."""
    sources = [path for path in sorted(folder.iterdir()) if path.is_file()]
    manifest = next((it for it in (folder.parent / "package.json", folder / "package.json") if it.exists()), None)
    home = CACHE / (f"node-{_digest([manifest])}" if manifest else "other")
    copy = home / f"{folder.name}-{_digest(sources)}"
    home.mkdir(parents=True, exist_ok=True)
    env = {}
    with (CACHE / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        copy.mkdir(exist_ok=True)
        for source in sources:
            if not (copy / source.name).exists():
                shutil.copy(source, copy)
        if manifest:
            _install_node(manifest, home)
        elif (folder / "main.go").exists():
            _build_go(copy)
        else:
            env["PATH"] = f"{_install_python(folder / 'requirements.txt')}{os.pathsep}{os.environ['PATH']}"
    return copy, env


def _digest(files):
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:12]


def _once(done, *commands, **options):
    if not done.exists():
        for command in commands:
            subprocess.run(command, check=True, **options)
        done.touch()


def _install_python(requirements):
    venv, uv = CACHE / f"python-{sys.version_info.minor}-{_digest([requirements])}", find_uv_bin()
    _once(
        venv / ".ready",
        [uv, "venv", "-q", "--clear", "--python", sys.executable, venv],
        [uv, "pip", "install", "-q", "--compile-bytecode", "--python", venv, "-r", requirements],
    )
    return venv / "bin"


def _install_node(manifest, home):
    if not shutil.which("npm"):
        raise Unavailable("npm is not on PATH")
    shutil.copy(manifest, home)
    _once(home / ".ready", ["npm", "install", "--silent", "--no-audit", "--no-fund"], cwd=home)


def _build_go(folder):
    if not (shutil.which("go") and (GOPATH / "src/github.com/aws/aws-sdk-go-v2").is_dir()):
        raise Unavailable("Go, or Debian's package of its AWS SDK, is not installed")
    env = os.environ | {
        "GO111MODULE": "off",
        "GOFLAGS": "",
        "GOPROXY": "off",
        "GOPATH": str(GOPATH),
        "CGO_ENABLED": "0",
    }
    _once(folder / ".ready", ["go", "build", "-o", "worker", "main.go"], cwd=folder, env=env)
