"""The steps that every freeze script takes. They run on the code of the release, and no test imports them.

In a checkout of the release: PYTHONPATH=. .venv/bin/python PATH/TO/freeze_X_Y_Z.py NEW_FOLDER
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from msgspec.structs import replace
from shared import WEB, placeholders

from siwc_desktop.core.home import Home
from siwc_desktop.core.provider import Provider
from siwc_desktop.simulator import Reasoning, Reply, Simulator, Text, approve, seal
from tests.support.commands import Siwc
from tests.support.dsh import DshHome
from tests.support.waiting import until_blocking

REPORTS = ("accounts", "accounts store", "models --cached", "policy show", "network show", "timing")


class Freezer:
    def __init__(self, folder, simulator):
        self.folder, self.simulator = folder, simulator
        self.home, self.dsh = Home(folder / "data", simulator.url, "file"), DshHome(folder)
        #: The content of each sample, by its path.
        self.samples = {}
        self._reasoning_key = AESGCM.generate_key(128)
        seal._CIPHER = AESGCM(self._reasoning_key)

    def offer_only(self, *slugs):
        catalog = self.simulator.catalog
        catalog["models"] = [each for each in catalog["models"] if each["slug"] in slugs]

    @property
    def siwc(self):
        return Siwc(self.home, **self.dsh.variables)

    def log_in(self, account, **consent):
        with self.siwc.start("login", "--new", "--no-browser", "--json") as process:
            approve(process.stdout.readline().strip(), account, **consent)
            account_id = json.load(process.stdout)["id"]
        self.siwc("accounts", "use", account_id)
        return account_id

    def set_proxy(self, *options):
        proxy = ("socks5://127.0.0.1:9", "--user", "me", "--password-stdin", "--no-test")
        self.siwc("network", "set", *proxy, *options, stdin="password\n")

    def set_as_the_window_does(self, **values):
        Provider(self.home).settings.update_blocking(lambda settings: replace(settings, **values))

    def open_window(self, page):
        command = [sys.executable, "-m", "siwc_desktop.ui.main", "--page", page]
        with subprocess.Popen(command, env={**self.siwc.env, "QT_QPA_PLATFORM": "offscreen"}) as window:
            until_blocking((self.home.accounts_folder / "window.address").exists)
            window.terminate()

    def install_bundle(self):
        bundle = self.folder / "bundle"
        options = ("--preset", "standard", "--summary-timeout-ms", 600_000, "--runtime-overlays", "none")
        self.siwc("compaction", "prepare", *WEB, *options, "--output", bundle)
        self.siwc("compaction", "install", bundle, *WEB, "--yes")
        self.keep("bundle", bundle, "*")

    def keep(self, name, folder, *patterns):
        for path in (path for pattern in patterns for path in folder.glob(pattern) if path.is_file()):
            self.samples[f"{name}/{path.relative_to(folder).as_posix()}"] = path.read_bytes()

    def keep_json(self, name, value):
        self.samples[name] = (json.dumps(value, indent=2, ensure_ascii=False) + "\n").encode()

    def keep_reports(self, name, commands):
        self.keep_json(name, {command: self.siwc.json(*command.split()) for command in commands})

    def keep_session(self, host):
        self.simulator.script(Reply(Reasoning("Think."), Text("First.", phase="final_answer")))
        session = host.session("minimal")
        assert session.run("One.").text == "First."
        (log,) = (self.dsh.path / "sessions").glob(f"*/{session.id}/session.v4.jsonl")
        self.samples[log.name] = log.read_bytes()

    def keep_sign_in(self):
        """The simulator's side of the last sign-in."""
        registration = self.simulator.registrations[-1]
        access, refresh, _ = self.simulator.issued_tokens[-3:]
        service = {
            "clientId": registration.client_id,
            "hostId": registration.host_id,
            "name": registration.name,
            "accessToken": access,
            "refreshToken": refresh,
            "reasoningKey": self._reasoning_key.hex(),
        }
        self.keep_json("simulator.json", service)


def main(freeze):
    with tempfile.TemporaryDirectory() as folder, Simulator() as simulator:
        freeze(freezer := Freezer(Path(folder).resolve(), simulator))
        for name, content in freezer.samples.items():
            for placeholder, value in placeholders(freezer.dsh, simulator).items():
                name = name.replace(value, placeholder)
                content = content.replace(value.encode(), placeholder.encode())
            for private in (sys.prefix, Path.cwd(), Path.home()):
                assert f"{private}/".encode() not in content, f"{name} names {private}"
            path = Path(sys.argv[1], name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
