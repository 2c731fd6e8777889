"""Speaks the plugin's side of the protocol to a real `siwc bridge`."""

import itertools
import json
import subprocess
from collections import deque
from dataclasses import dataclass, field

import psutil

from siwc_desktop.dsh.bridge.handshake import bridge_environment
from siwc_desktop.dsh.contract import CONTRACT
from siwc_desktop.dsh.plugin.launcher import bridge_command
from tests.support.hosts import MODEL

WINDOW = 16


def prompt(text, **options):
    return {
        "model": MODEL,
        "messages": [{"role": "user", "content": [{"type": "text", "text": text}]}],
        **options,
    }


def last_prompt(record):
    """The last thing that the user said in a request that the simulator received."""
    return record.body["input"][-1]["content"][0]["text"]


@dataclass
class Call:
    id: int
    #: Whether credit is returned, as it is while DSH keeps reading.
    reading: bool
    batches: list = field(default_factory=list)
    ended: bool = False
    failure: dict | None = None

    @property
    def items(self):
        return [item for batch in self.batches for item in batch]

    @property
    def text(self):
        return "".join(item["text"] for item in self.items if item["type"] == "text-delta")


class BridgeClient:
    def __init__(self, home, *python_options):
        home.root.mkdir(parents=True, exist_ok=True)
        python, *arguments = bridge_command()
        self.process = subprocess.Popen(
            [python, *python_options, *arguments],
            cwd=home.root,
            env=bridge_environment(home.root, home.sandbox_url),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )
        self.states = deque()
        self.calls = {}
        self._ids = itertools.count(1)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        """Close its input, wait for it to leave, and give what it wrote to standard error."""
        if self.process.stdout.closed:
            return ""
        return self.process.communicate(timeout=60)[1].decode()

    @property
    def usage(self):
        """The process doing the work, which on Windows is the child of a virtual environment's launcher."""
        process = psutil.Process(self.process.pid)
        return next(iter(process.children()), process)

    def write(self, line):
        self.process.stdin.write(line)
        self.process.stdin.flush()

    def send(self, **message):
        self.write(json.dumps(message).encode() + b"\n")

    def receive(self):
        line = self.process.stdout.readline()
        assert line, self.close()
        return json.loads(line)

    def greet(self, protocol=CONTRACT.protocol):
        self.send(type="hello", protocol=protocol)
        return self.receive()

    def start(self, kind, request=None, *, credit=WINDOW, reading=True, **header):
        call = Call(next(self._ids), reading)
        self.calls[call.id] = call
        header = json.dumps({"type": kind, "id": call.id, "credit": credit, **header})
        self.write(f"{header}\t{json.dumps(request) if request else ''}\n".encode())
        return call

    def step(self):
        """Take one message, and give the call that it ended, if any."""
        message = self.receive()
        if message["type"] == "state":
            self.states.append(message)
        elif message["type"] == "end":
            call = self.calls.pop(message["id"])
            call.ended, call.failure = True, message.get("failure")
            return call
        else:
            call = self.calls[message["id"]]
            call.batches.append(message["items"])
            if call.reading and len(call.batches) % (WINDOW // 2) == 0:
                self.send(type="more", id=call.id, credit=WINDOW // 2)
        return None

    def until(self, condition):
        while not condition():
            self.step()

    def finish(self, call):
        self.until(lambda: call.ended)
        return call

    def call(self, kind, request=None, **header):
        return self.finish(self.start(kind, request, **header))

    def next_state(self):
        self.until(lambda: self.states)
        return self.states.popleft()
