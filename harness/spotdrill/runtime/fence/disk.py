"""A task's own disk: it sees the machine's files, and what it writes goes to a layer that dies with it."""

import os
import re
import stat

from spotdrill.runtime.fence.namespaces import BIND, RECURSIVE, mount, pin


def unix_sockets() -> list[str]:
    """Those of the machine's servers. A socket cannot be reached through a layer, so these are shared."""
    with open("/proc/net/unix", errors="surrogateescape") as table:
        rows = (line.rstrip("\n").split(None, 7) for line in table)
        return [os.path.realpath(row[7]) for row in rows if len(row) == 8 and row[7].startswith("/")]


def make_store(home: str) -> str:
    """An empty folder in memory, which becomes the task's home too."""
    mount("none", home, "tmpfs", options="mode=700")
    return pin(home)


def cover(private: list[str], shared: list[str], store: str) -> list[str]:
    """Put a layer over each private folder, but not over the shared paths in it. Returns those that refused one.

    All paths are free of links.
    """
    mounted = [path for path in _mount_points() if _is_below(path, private)]
    shared = [path for path in shared if _is_below(path, private) and os.path.exists(path)]
    # A layer does not reach into another file system that is mounted below it.
    tops = {path for path in private if not _is_below(path, private)} | set(mounted)
    pinned = {path: pin(path) for path in {*shared, *tops} if not _is_below(path, shared) and os.path.exists(path)}
    refused = []
    for number, path in enumerate(sorted(pinned, key=len)):
        if path in shared or not os.path.isdir(path):
            if os.path.exists(path):  # or it was removed meanwhile
                mount(pinned[path], path, flags=BIND | RECURSIVE)
        elif not _lay_over(path, pinned[path], f"{store}/{number}"):
            refused.append(path)
    return refused


def _lay_over(path: str, lower: str, layer: str) -> bool:
    os.makedirs(f"{layer}/work")
    os.mkdir(f"{layer}/files")
    os.chmod(f"{layer}/files", stat.S_IMODE(os.stat(lower).st_mode))
    options = f"lowerdir={lower},upperdir={layer}/files,workdir={layer}/work"
    try:
        mount("overlay", path, "overlay", options=options + ",userxattr" * (os.getuid() != 0))
    except OSError:
        return False
    return True


def _is_below(path: str, folders: list[str]) -> bool:
    return any(path.startswith(folder + "/") for folder in folders)


def _mount_points() -> list[str]:
    with open("/proc/self/mountinfo", errors="surrogateescape") as table:
        return [re.sub(r"\\([0-7]{3})", lambda code: chr(int(code[1], 8)), line.split()[4]) for line in table]
