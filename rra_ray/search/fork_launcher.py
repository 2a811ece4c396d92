"""The script that Ray runs to start a worker. It asks the fork server, and imports nothing slow."""

import json
import os
import socket
import sys

SOCKET_VARIABLE = "RRA_FORK_SERVER"


def _launch(arguments: list[str]) -> None:
    with socket.socket(socket.AF_UNIX) as server:
        try:
            server.connect(os.environ[SOCKET_VARIABLE])
        except OSError:
            # Ray would otherwise try for ever, once the server was killed for lack of memory.
            from pathlib import Path

            script = next(word for word in arguments if word.endswith(".py"))
            own = str(Path(script).with_name("setup_worker.py"))
            os.execv(sys.executable, [sys.executable, own, *arguments])
        server.sendall(json.dumps([arguments, dict(os.environ)]).encode() + b"\n")
        server.recv(1)  # Returns when the worker has ended.


if __name__ == "__main__":
    _launch(sys.argv[1:])
