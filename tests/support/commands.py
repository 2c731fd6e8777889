"""Runs the real `siwc` command in a process of its own."""

import json
import os
import subprocess
import sys

from tests.support.forks import Fork, can_fork


def environment(home, **extra):
    return {
        **os.environ,
        "SIWC_HOME": str(home.root),
        "SIWC_SANDBOX_URL": home.sandbox_url,
        "SIWC_SECRET_STORE": home.secret_store,
        **extra,
    }


class Siwc:
    def __init__(self, home, **extra):
        self.env = environment(home, **extra)

    def start(self, *arguments):
        return (Fork if can_fork(self.env) else subprocess.Popen)(
            [sys.executable, "-m", "siwc_desktop", *map(str, arguments)],
            env=self.env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
        )

    def __call__(self, *arguments, stdin="", expect=0):
        with self.start(*arguments) as process:
            stdout, stderr = process.communicate(stdin, timeout=120)
        assert process.returncode == expect, stderr
        return subprocess.CompletedProcess(arguments, process.returncode, stdout, stderr)

    def json(self, *arguments, **options):
        return json.loads(self(*arguments, "--json", **options).stdout)
