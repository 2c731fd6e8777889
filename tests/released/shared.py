"""What the freeze scripts and the tests share. It imports nothing of ours, so it suits any release."""

import hashlib
import json
import sys
import urllib.request
from pathlib import Path

WEB, HEADLESS = ("--profile", "web"), ("--profile", "headless")


def placeholders(dsh_home, simulator):
    """What differs on each machine. They stand in file names and inside JSON strings."""
    return {
        "@PYTHON@": str(Path(sys.executable).with_name("python")),
        "@DSH@": str(dsh_home.command),
        "@FOLDER@": str(dsh_home.path.parent),
        "@SANDBOX@": simulator.url,
        "@HOME_HASH@": _hash(dsh_home.path),
        "@WEB_HASH@": _hash(dsh_home.path / "web"),
    }


def _hash(path):
    return hashlib.sha256(bytes(path.resolve())).hexdigest()[:16]


def clock_at(moment):
    """The variables with which a command takes `moment` for now."""
    return {"PYTHONPATH": str(Path(__file__).with_name("clock")), "TEST_TIME": str(moment), "TZ": "UTC"}


def ask_card(host, **ask):
    """Post to the plugin's route, as its script in DSH's page does."""
    page = urllib.request.build_opener(urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor())
    page.open(host.link).close()
    with page.open(f"{host.origin}/api/siwc/card", json.dumps(ask).encode(), timeout=60) as response:
        return json.load(response)
