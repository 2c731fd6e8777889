"""Starts `python -m siwc_desktop` as a fork of a Python that has already imported our libraries.

Importing those is most of a command's cost. The fork is a child of this process, with its own pipes and
environment, and it imports our code itself. The parent runs this file as a script, on Linux only.
"""

import atexit
import ctypes
import gc
import inspect
import json
import os
import runpy
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from pathlib import Path

_LIBRARIES = """
    anyio._backends._asyncio asyncio click cryptography.hazmat.primitives.ciphers.aead filelock httpcore
    httpx jwt logging.handlers msgspec.json sqlite3 truststore websockets.client yaml
"""
_PR_SET_CHILD_SUBREAPER = 36
_one_at_a_time = threading.Lock()


def _read_at_start(env):
    return {name: env[name] for name in env if name.startswith(("PYTHON", "LANG", "LC_", "TZ", "TMPDIR"))}


def can_fork(env):
    """A variable that Python reads as it starts needs a new Python."""
    return sys.platform == "linux" and _read_at_start(env) == _parent()[1]


class Fork(subprocess.Popen):
    """Takes Popen's `env`, `encoding` and three pipes."""

    # Popen has no public hook. Its arguments are taken by name, so that a change in them fails at once.
    def _execute_child(self, *arguments):
        given = inspect.signature(super()._execute_child).bind(*arguments).arguments
        pipes = [
            given[name] for name in ("p2cread", "p2cwrite", "c2pread", "c2pwrite", "errread", "errwrite")
        ]
        request = json.dumps([given["args"][3:], given["env"], str(Path.cwd())]).encode()
        with _one_at_a_time, _adopting_orphans():
            channel = _parent()[0]
            socket.send_fds(channel, [request], [pipes[0], pipes[3], pipes[5]])
            self.pid = int(channel.recv(20))
        self._child_created = True
        self._close_pipe_fds(*pipes)


@contextmanager
def _adopting_orphans():
    prctl = ctypes.CDLL(None).prctl
    assert prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0
    try:
        yield
    finally:
        prctl(_PR_SET_CHILD_SUBREAPER, 0, 0, 0, 0)


@cache
def _parent():
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    with theirs:
        process = subprocess.Popen(
            [sys.executable, "-P", __file__, str(theirs.fileno())],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            pass_fds=[theirs.fileno()],
        )
    atexit.register(process.communicate)
    atexit.register(ours.close)
    return ours, _read_at_start(os.environ)


def _serve(channel):
    """Returns in each fork, with its request. The parent leaves when the channel closes."""
    while True:
        request, pipes, _, _ = socket.recv_fds(channel, 1 << 20, 3)
        if not request:
            sys.exit()
        reader, writer = os.pipe()
        if not (middle := os.fork()):
            if pid := os.fork():
                os.write(writer, b"%d" % pid)
                os._exit(0)
            for number, pipe in enumerate(pipes):
                os.dup2(pipe, number)
        else:
            os.waitpid(middle, 0)  # The fork is now an orphan, and the tests' process has adopted it.
            channel.send(os.read(reader, 20))
        for descriptor in (reader, writer, *pipes):
            os.close(descriptor)
        if not middle:
            return json.loads(request)


if __name__ == "__main__":
    for library in _LIBRARIES.split():
        import_module(library)
    gc.freeze()
    with socket.socket(fileno=int(sys.argv[1])) as requests:
        sys.argv[1:], variables, folder = _serve(requests)
    os.environ.clear()
    os.environ.update(variables)
    os.chdir(folder)
    runpy.run_module("siwc_desktop", run_name="__main__", alter_sys=True)
