"""What a user does with an installed copy of the app, through its own two programs."""

import json
import subprocess
from contextlib import contextmanager

from siwc_desktop.simulator import approve
from tests.support.commands import environment
from tests.support.hosts import EAGER, SdkHost, is_summary
from tests.support.waiting import until_blocking


class InstalledApp:
    def __init__(self, programs, home, dsh_home, **extra):
        self.programs = programs
        self.dsh_home = dsh_home
        self.env = environment(home, **dsh_home.variables, **extra)

    @contextmanager
    def started(self, program, *arguments, **variables):
        """It must end well, and without a traceback on the way."""
        with subprocess.Popen(
            [self.programs / program, *arguments],
            cwd=self.dsh_home.project,
            env={**self.env, **variables},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
        ) as process:
            try:
                yield process
                process.wait(120)
            finally:
                process.kill()
            stderr = process.stderr.read()
            assert (process.returncode, "Traceback" in stderr) == (0, False), stderr

    def siwc(self, *arguments):
        with self.started("siwc", *arguments) as process:
            return process.stdout.read()

    def json(self, *arguments):
        return json.loads(self.siwc(*arguments, "--json"))

    def sign_in(self):
        with self.started("siwc", "login", "--no-browser") as process:
            approve(next(line for line in process.stdout if line.startswith("http")).strip())

    def set_up(self):
        """Signs in, connects the `sdk` profile and passes the self-test."""
        with self.started("siwc", "setup", "--profile", "sdk", "--yes", "--no-browser") as process:
            approve(next(line for line in process.stdout if line.startswith("http")).strip())
            said = process.stdout.read()
        assert [line.split()[0] for line in said.splitlines() if "Compaction" in line] == ["ok"], said

    @contextmanager
    def demo(self, *arguments, **variables):
        """The demo's own requests begin once its window is up, and leave timing records in its folder."""
        scratch = self.dsh_home.user / "tmp"
        scratch.mkdir(exist_ok=True)
        with self.started("siwc-desktop", "--demo", *arguments, TMPDIR=str(scratch), **variables) as process:
            until_blocking(lambda: process.poll() is not None or any(scratch.glob("*/data/timing/*")), 90)
            assert process.poll() is None, process.stderr.read()
            yield process
            assert [log.read_text() for log in scratch.glob("*/data/window.log")] == []
            process.terminate()
        assert list(scratch.glob("siwc-demo-*")) == []

    def serve_a_session(self, simulator, rows=()):
        """With an automatic compaction. Gives the bridge's command line, environment and mapped files."""
        simulator.respond_with(
            lambda record: "The checkpoint." if is_summary(record) else "你好 from the plan"
        )
        with SdkHost(self.dsh_home, [{"id": "compaction-basic", "config": EAGER}, *rows]) as host:
            session = host.session()
            for prompt in ("Old words. " * 4000, "Recent words. " * 100, "Go on."):
                assert session.run(prompt).text == "你好 from the plan"
            sent = json.dumps(simulator.requests("responses")[-1].body["input"])
            assert ("The checkpoint." in sent, "Old words." in sent) == (True, False)
            bridge = host.bridge()
            return bridge.cmdline(), bridge.environ(), {each.path for each in bridge.memory_maps()}
