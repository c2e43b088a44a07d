"""A script that steps into a sandbox's network to prepare it, as only a whole process can.

Its input is a socket, on which it hands back a listening socket for each server to be reached.
"""

import ctypes
import fcntl
import os
import socket
import struct
import sys

_SET_ADDRESS, _SET_MASK = 0x8916, 0x891C


def main(namespaces: str, covered: str, servers: str) -> None:
    for descriptor in namespaces.split():
        if ctypes.CDLL(None, use_errno=True).setns(int(descriptor), 0):
            sys.exit(f"cannot enter its network: {os.strerror(ctypes.get_errno())}")
    # Each becomes an address of the sandbox itself, so that nothing sent to it ever leaves.
    with socket.socket() as control:
        for number, address in enumerate(covered.split()):
            for request, value in ((_SET_ADDRESS, address), (_SET_MASK, "255.255.255.255")):
                name, packed = b"lo:%d" % number, socket.inet_aton(value)
                fcntl.ioctl(control, request, struct.pack("16sH2x4s16x", name, 2, packed))
    channel = socket.socket(fileno=0)
    for number, server in enumerate(servers.split()):
        address, _, port = server.rpartition(":")
        family = socket.AF_INET6 if ":" in address else socket.AF_INET
        try:
            listener = socket.create_server((address, int(port)), family=family, backlog=512)
        except OSError:  # `localhost` may also name ::1 on a machine without IPv6
            continue
        socket.send_fds(channel, [b"%d" % number], [listener.fileno()])


if __name__ == "__main__":
    main(*sys.argv[1:])
