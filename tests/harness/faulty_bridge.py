"""Stands where the bridge command does. It misbehaves once as the file `fault` says, or is the real one."""

import json
import runpy
import sys
from pathlib import Path

READY = {"type": "ready", "protocol": 1, "version": "0", "state": {"maxRetries": 5, "models": []}}
DELTA = {"type": "text-delta", "index": 0, "text": "Half"}


def say(*messages):
    for message in messages:
        sys.stdout.buffer.write(
            message if isinstance(message, bytes) else json.dumps(message).encode() + b"\n"
        )
    sys.stdout.buffer.flush()


def misbehave(fault):
    sys.stdin.buffer.readline()
    match fault:
        case "exits at once":
            return
        case "greets with a banner":
            say(b"Welcome to Python\n")
        case "is of another version":
            say({**READY, "protocol": 2})
        case "has a bad policy":
            say({**READY, "state": {"maxRetries": "always", "models": []}})
        case _:
            say(READY)
            headers = (json.loads(line.partition(b"\t")[0]) for line in sys.stdin.buffer)
            call = next(header["id"] for header in headers if "credit" in header)
            answer(fault, call)
    sys.stdin.buffer.read()


def answer(fault, call):
    items = {"type": "items", "id": call, "items": [DELTA]}
    match fault:
        case "prints bytes":
            say(items, b"\xff\x00 not JSON\n")
        case "prints null":
            say(None)
        case "sends no list":
            say({**items, "items": 7})
        case "fails without a code":
            say({"type": "end", "id": call, "failure": {"message": "x", "status": None}})
        case "ends without finish":
            say(items, {"type": "end", "id": call})
        case "ignores its credit":
            # In one write, or DSH could read them as fast as they come.
            say((json.dumps(items).encode() + b"\n") * 200)
        case "never ends its line":
            say(*[b"x" * 2**20] * 300)


if __name__ == "__main__":
    order = Path("fault")
    if order.exists():
        fault = order.read_text()
        order.unlink()
        misbehave(fault)
    else:
        runpy.run_module("siwc_desktop", run_name="__main__")
