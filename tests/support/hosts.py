"""Drives the real DSH, offline: through its SDK, or through the API behind its web profile.

with SdkHost(dsh_home) as host:
    assert host.session().run("Hello").text
"""

import json
import re
import shutil
import subprocess
import threading
import urllib.parse
import urllib.request
import uuid
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from siwc_desktop import RESOURCES
from siwc_desktop.base.files import when_unshared
from siwc_desktop.core.provider import Provider
from siwc_desktop.core.timing.writer import record_files
from siwc_desktop.dsh.contract import PLUGIN_PACKAGE, PROVIDER_ID
from tests.support.waiting import until_blocking

#: In the simulator's catalog: 272,000 tokens, with images and efforts.
MODEL = "sample-1.5-vega"
BACKEND = f"{PLUGIN_PACKAGE}/compaction"
#: With these, a prompt of 42 kB and a short one after it put the third over the threshold.
EAGER = {"thresholdRatio": 0.05, "retainTokens": 200}

CHECKPOINT_INSTRUCTION = (RESOURCES / "dsh-plugin" / "checkpoint.txt").read_bytes().decode()

_PLAIN_LOGS = """
- id: session-persistence-jsonl
  config: {root: !!js "dshHomePath('sessions')", compression: none}
"""


def set_policy(home, **values):
    """Replace the request policy, as the window would while DSH runs."""
    Provider(home)._parts.settings.update_blocking(lambda settings: settings.with_policy(values))


def timing_codes(home):
    files = record_files(home.root / "timing")
    return [json.loads(line)["code"] for file in files for line in file.read_bytes().split(b"\n") if line]


def change_installed_contract(dsh_home, **values):
    """For what cannot be had otherwise, such as a short handshake deadline."""
    path = dsh_home.path / "profiles" / "node_modules" / PLUGIN_PACKAGE / "contract.json"
    path.write_text(json.dumps(json.loads(path.read_bytes()) | values))


def has_left(process):
    """An orphan may stay a zombie, where nothing reaps it."""
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def stop_bridge(host):
    for bridge in host.bridges():
        with suppress(psutil.NoSuchProcess):  # One that was refused is already leaving.
            bridge.kill()
        until_blocking(lambda bridge=bridge: not bridge.is_running())


def is_summary(record):
    """Whether a request that the simulator received asks for a checkpoint."""
    return record.body["input"][-1].get("content") == [{"type": "input_text", "text": CHECKPOINT_INSTRUCTION}]


def is_title(record):
    """Whether it asks for a session's title."""
    return "tools" not in record.body and "title" in record.body.get("instructions", "")


def backend_rows(config):
    """Patch rows that put our compaction backend in place of a top-level one."""
    return [
        {"id": "compaction-basic", "disabled": True},
        {"insert": [{"id": "plan-compaction", "name": BACKEND, "config": config}]},
    ]


def command_rows(home, *command):
    """Patch rows that make DSH start this command as its bridge."""
    config = {"command": list(map(str, command)), "home": str(home.root), "sandboxUrl": home.sandbox_url}
    return [{"id": PLUGIN_PACKAGE, "config": config}]


def module_rows(dsh_home, source):
    """Patch rows that load the JavaScript file `source` as a plugin."""
    # Only a file under profiles/ may import DSH's packages.
    (dsh_home.path / "profiles").mkdir(exist_ok=True)
    module = Path(shutil.copy(source, dsh_home.path / "profiles"))
    return [{"insert": [{"id": source.stem.replace("_", "-"), "name": module.as_uri()}]}]


def other_provider_rows(dsh_home):
    """Patch rows for the provider `other`, which answers at once from inside DSH."""
    return module_rows(dsh_home, Path(__file__).with_name("other_provider.mjs"))


def alter_dsh(dsh_home, *, version=None, hidden=(), failing=()):
    """Put a module between the installed plugin and DSH's `dsh-llm`, so that DSH looks like another one.

    `hidden` names are missing, or every name if it is "all". `failing` functions throw.
    """
    folder, real = dsh_home.path / "profiles" / "node_modules" / PLUGIN_PACKAGE, "'@deepseek-ai/dsh-llm'"
    values = {}
    for path in (RESOURCES / "dsh-plugin").glob("*.js"):
        source = path.read_text("utf-8")
        (folder / path.name).write_text(source.replace(real, "'./altered.js'"), "utf-8")
        used = re.findall(rf"import {{([^}}]*)}} from {real}", source) + re.findall(r" llm\.(\w+)", source)
        values |= {name: f"llm.{name}" for name in re.findall(r"\w+", " ".join(used))}
    values |= {name: f"() => {{ throw new TypeError('{name} has changed'); }}" for name in failing}
    values |= {"APP_IDENTITY": json.dumps({"version": version})} if version else {}
    shown = () if hidden == "all" else values.keys() - set(hidden)
    lines = [f"import * as llm from {real};", *(f"export const {name} = {values[name]};" for name in shown)]
    (folder / "altered.js").write_text("\n".join(lines), "utf-8")


@dataclass
class Turn:
    """The session events of one turn or command."""

    events: list

    def data(self, kind):
        return [event["data"] for event in self.events if event["type"] == kind]

    @property
    def notices(self):
        """What the plugin has told the user and the model."""
        ours = (each for each in self.data("user/message") if each["source"]["kind"] == "siwc-desktop")
        return [each["content"][0]["text"] for each in ours]

    @property
    def summaries(self):
        """The error of each summary that was asked for, or None if it was kept."""
        errors = (end.get("error") for end in self.data("compaction/end"))
        return [error for error in errors if "SIWC_SUMMARY_SKIPPED" not in (error or "")]

    @property
    def outcome(self):
        """`completed`, `aborted`, or the error's code."""
        reason = self.data("turn/end")[-1]["reason"]
        return reason["error"]["code"] if reason["kind"] == "error" else reason["kind"]

    @property
    def error(self):
        return self.data("turn/end")[-1]["reason"].get("error")

    @property
    def text(self):
        assert self.error is None, self.error
        blocks = self.data("assistant/message")[-1]["message"]["content"]
        return "".join(block["text"] for block in blocks if block["type"] == "text")


class _Host:
    """`rows` are patch rows for this launch only, and `env` adds to its environment."""

    pid: int

    def __init__(self, dsh_home, rows, env):
        self.dsh_home = dsh_home
        self.variables = {**dsh_home.variables, **(env or {})}
        self.patches = [dsh_home.offline_patch, self._patch(_PLAIN_LOGS), self._patch(json.dumps(list(rows)))]

    def _patch(self, text):
        path = self.dsh_home.offline_patch.with_name(f"{uuid.uuid4().hex}.yml")
        path.write_text(text, encoding="utf-8")
        return path

    def bridges(self):
        found = []
        for child in psutil.Process(self.pid).children():
            with suppress(psutil.Error):
                if "bridge" in child.cmdline():
                    found.append(child)
        return found

    def bridge(self):
        (process,) = until_blocking(self.bridges)
        return process


class SdkHost(_Host):
    def __init__(
        self, dsh_home, rows=(), *, env=None, profile="sdk", provider=PROVIDER_ID, model=MODEL, **options
    ):
        from deepseek_harness import DeepSeekHarness

        super().__init__(dsh_home, rows, env)
        self.harness = DeepSeekHarness(
            provider=provider,
            model=model,
            profile=profile,
            dsh_bin=str(dsh_home.command),
            dsh_home=str(dsh_home.path),
            cwd=str(dsh_home.project),
            patches=tuple(map(str, self.patches)),
            env=self.variables,
            initialize_timeout_seconds=120,
            shutdown_timeout_seconds=30,
            **options,
        )

    def __enter__(self):
        self.harness.client.start()
        self._process = self.harness.client._proc
        self.pid = self._process.pid
        try:
            self.harness.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.harness.close()
        # The SDK leaves these open.
        self._process.stdout.close()
        self._process.stderr.close()

    def session(self):
        return SdkSession(self.harness.start_session())

    def resume(self, session_id):
        return SdkSession(self.harness.resume_session(session_id))


class SdkSession:
    def __init__(self, session):
        self._session = session
        self.id = session.id

    def run(self, content):
        """`content` is text, or blocks such as `{"type": "image", "data": base64, "mimeType": ...}`."""
        return Turn(self._session.run(content).events)


class WebHost(_Host):
    def __init__(self, dsh_home, rows=(), *, env=None, profile="web", titles=False):
        """`titles` are off, because their requests race with a turn's for the simulator's next reply."""
        super().__init__(dsh_home, [{"id": "session-title-llm", "disabled": not titles}, *rows], env)
        self._profile = profile
        self._stderr = self.patches[-1].with_suffix(".log")
        self._http = urllib.request.build_opener(
            urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor()
        )

    def __enter__(self):
        patches = [word for patch in self.patches for word in ("--patch", patch)]
        with self._stderr.open("wb") as stderr:
            self.process = subprocess.Popen(
                [self.dsh_home.command, "--profile", self._profile, *patches, "--no-open", "--port", "0"],
                cwd=self.dsh_home.project,
                env={**self.dsh_home.env, **self.variables},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=stderr,
                encoding="utf-8",
                # A group of its own, so that a test can send it Ctrl-C as a terminal does.
                start_new_session=True,
            )
        self.pid = self.process.pid
        try:
            links = (
                re.search(r"(http://127\.0\.0\.1:\d+)/\?token=\S+", line) for line in self.process.stdout
            )
            link = next(filter(None, links), None)
            assert link, self.stderr
            #: The first signs a browser in to DSH.
            self.link, self.origin = link[0], link[1]
            self._http.open(link[0]).close()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        with self.process:
            self.process.terminate()
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(30)
            self.process.kill()

    @property
    def stderr(self):
        return self._stderr.read_text(encoding="utf-8")

    def attempt(self, method, **arguments):
        """`{"ok": True, "value": ...}` or `{"ok": False, "error": ...}`."""
        body = {
            "type": "client-request",
            "rpcId": str(uuid.uuid4()),
            "method": method,
            "payload": {"args": arguments},
        }
        return self.post(method, body)["result"]

    def post(self, path, body):
        request = urllib.request.Request(
            f"{self.origin}/api/{path}", json.dumps(body).encode(), {"content-type": "application/json"}
        )
        with self._http.open(request, timeout=120) as response:
            return json.load(response)

    def call(self, method, **arguments):
        result = self.attempt(method, **arguments)
        assert result["ok"], result["error"]
        return result.get("value")

    def upload(self, session_id, name, data):
        """Send a file as DSH's own page does, and give the block that attaches it."""
        query = urllib.parse.urlencode({"sessionId": session_id, "name": name})
        request = urllib.request.Request(
            f"{self.origin}/api/session/uploadFileBinary?{query}",
            data,
            {"content-type": "application/octet-stream"},
        )
        with self._http.open(request, timeout=120) as response:
            return {"type": "file", "receiptId": json.load(response)["value"]["receiptId"]}

    def models(self):
        """Our route's entries in the model picker."""
        groups = self.call("session/modelCatalog")["groups"]
        return [model for group in groups if group["id"] == PROVIDER_ID for model in group["models"]]

    def session(self, preset="standard", model=MODEL, provider=PROVIDER_ID, *, folder=None, **options):
        """DSH also saves the chosen model as the default, in the profile's patch file."""
        request = {"cwd": str(folder or self.dsh_home.project), "agentPreset": preset}
        session = WebSession(self, self.call("session/create", request=request)["sessionId"])
        session.select(model, provider, **options)
        return session

    def resume(self, session_id):
        return WebSession(self, session_id)


class WebSession:
    def __init__(self, host, session_id):
        self._host = host
        self.id = session_id
        self._events, self._read, self._reading = [], 0, threading.Lock()

    @property
    def events(self):
        """All that DSH has written to the session's log so far."""
        for log in (self._host.dsh_home.path / "sessions").glob(f"*/{self.id}/session.v4.jsonl"):
            with self._reading, when_unshared(lambda log=log: log.open("rb")) as file:
                file.seek(self._read)
                whole, end, _ = file.read().rpartition(b"\n")
                self._read += len(whole + end)
                self._events += map(json.loads, whole.splitlines())
        return self._events[1:]  # The first line is a header.

    def rows(self):
        """What DSH's page is given to show above this session's composer."""
        return self._host.post("siwc/card", {})["view"]["sessions"].get(self.id, [])

    def fork(self):
        forked = self._host.call("session/fork", request={"sessionId": self.id})
        return WebSession(self._host, forked["sessionId"])

    def select(self, model, provider=PROVIDER_ID, **options):
        request = {"sessionId": self.id, "provider": provider, "model": model, **options}
        self._host.call("session/selectModel", request=request)

    def send(self, text, files=None):
        """Start a turn with `files` attached, by name, and give a function that waits for its end."""
        attached = [self._host.upload(self.id, name, data) for name, data in (files or {}).items()]
        return self.send_blocks([*attached, {"type": "text", "text": text}])

    def send_blocks(self, content):
        wait = self._watch_for("turn/end")
        request = {"requestId": str(uuid.uuid4()), "sessionId": self.id, "mode": "queue", "content": content}
        self._host.call("session/prompt", request=request)
        return wait

    def run(self, text, files=None):
        return self.send(text, files)()

    def turns(self, count):
        """Wait until this many turns have ended, whoever started them, and give all the events."""
        return until_blocking(lambda: len((log := Turn(self.events)).data("turn/end")) >= count and log, 60)

    def cancel(self):
        self._host.call("session/cancel", request={"sessionId": self.id})

    def command(self, line):
        """Run a slash command that must succeed, and give its text."""
        done = self._host.call("commands/execute", agentId=self.id, line=line, submittedAttachments=[])
        assert done["result"]["kind"] == "success", done
        return done["result"]["text"]

    def compact(self):
        """Run `/compact`, and give the events up to its `compaction/end`."""
        wait = self._watch_for("compaction/end")
        self._host.call("commands/execute", agentId=self.id, line="/compact", submittedAttachments=[])
        return wait()

    def _watch_for(self, kind):
        start = len(self.events)

        def finished():
            turn = Turn(self.events[start:])
            return turn if turn.data(kind) else None

        return lambda timeout=60, pause=0.005: until_blocking(finished, timeout, pause)
