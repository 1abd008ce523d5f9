"""Runs a command on a machine with no network at all, so that a fence which fails lets nothing reach the world.

The machine has one address that is not loopback, with a server that says hello.
"""

import fcntl
import socket
import struct
import subprocess
import sys
import threading
from contextlib import suppress

from spotdrill.runtime.fence.namespaces import NETWORK, unshare

OUTSIDE = ("192.0.2.1", 7000)
_SET_FLAGS, _SET_ADDRESS = 0x8914, 0x8916


def greet(server):
    with suppress(OSError):  # it was closed
        while True:
            with server.accept()[0] as caller:
                caller.sendall(b"hello")


if __name__ == "__main__":
    unshare(NETWORK)
    with socket.socket() as device:
        fcntl.ioctl(device, _SET_FLAGS, struct.pack("16sH22x", b"lo", 1))
        address = struct.pack("16sH2x4s16x", b"lo:1", socket.AF_INET, socket.inet_aton(OUTSIDE[0]))
        fcntl.ioctl(device, _SET_ADDRESS, address)
    threading.Thread(target=greet, args=[socket.create_server(OUTSIDE)], daemon=True).start()
    sys.exit(subprocess.run(sys.argv[1:]).returncode)
