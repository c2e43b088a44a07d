"""The other end of `time_limit.in_process`. It imports little, so that it starts quickly."""

import pickle
import signal
import socket
import sys

GRACE = 5  # seconds


def serve() -> None:
    connection = socket.socket(fileno=int(sys.argv[-1]))
    connection.set_inheritable(False)
    incoming = connection.makefile("rb")
    while size := int.from_bytes(incoming.read(8)):
        try:
            function, arguments, seconds = pickle.loads(incoming.read(size))
            signal.alarm(int(seconds) + GRACE)  # ends an endless call even if the run was killed
            reply = pickle.dumps((None, function(*arguments)))
        except BaseException as error:
            reply = pickle.dumps((f"it raised {type(error).__name__}: {error}", None))
        signal.alarm(0)
        connection.sendall(len(reply).to_bytes(8) + reply)
