"""Made the samples in version_1. It runs on the code of commit 326814c, and no test imports it.

In a checkout of that commit: PYTHONPATH=. .venv/bin/python PATH/TO/freeze_version_1.py NEW_FOLDER
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from msgspec.structs import replace

from siwc_desktop.core.home import Home
from siwc_desktop.core.provider import Provider
from siwc_desktop.simulator import Reasoning, Reply, Simulator, Text, approve, faults, seal
from tests.support.commands import Siwc
from tests.support.dsh import DshHome
from tests.support.hosts import MODEL, WebHost
from tests.support.waiting import until_blocking

REPORTS = ("accounts", "accounts store", "models --cached", "policy show", "network show", "timing")
PRESET = "standard"


def log_in(siwc, account):
    with siwc.start("login", "--new", "--no-browser", "--json") as process:
        approve(process.stdout.readline().strip(), account)
        return json.load(process.stdout)["id"]


def fill_data_folder(siwc, home, simulator):
    siwc("logout", "--account", log_in(siwc, "pro"))
    account = log_in(siwc, "plus")
    siwc("accounts", "use", account)
    siwc("accounts", "label", account, "个人")
    siwc("models")
    siwc(
        "policy", "set", "timing=true", "responseHeadersTimeoutMs=3min", "maxRetries=1", "maxEventBytes=1MiB"
    )
    proxy = ("socks5://127.0.0.1:9", "--user", "me", "--password-stdin", "--no-test")
    siwc("network", "set", *proxy, stdin="password\n")
    # Only the window sets these two.
    Provider(home)._parts.settings.update_blocking(
        lambda settings: replace(settings, language="en", context_overrides={MODEL: 200_000})
    )
    simulator.fail("responses", faults.api_error(503, None))
    siwc("check", expect=1)

    command = [sys.executable, "-m", "siwc_desktop.ui.main", "--page", "timing"]
    with subprocess.Popen(command, env={**siwc.env, "QT_QPA_PLATFORM": "offscreen"}) as window:
        until_blocking((home.accounts_folder / "window.address").exists)
        window.terminate()


def files(folder, *patterns):
    paths = (path for pattern in patterns for path in folder.glob(pattern) if path.is_file())
    return {path.relative_to(folder): path.read_bytes() for path in paths}


def as_json(value):
    return (json.dumps(value, indent=2, ensure_ascii=False) + "\n").encode()


def freeze(folder, simulator):
    reasoning_key = AESGCM.generate_key(128)
    seal._CIPHER = AESGCM(reasoning_key)
    simulator.catalog["models"] = [each for each in simulator.catalog["models"] if each["slug"] == MODEL]
    home, dsh = Home(folder / "data", simulator.url, "file"), DshHome(folder)
    siwc = Siwc(home, **dsh.variables)
    fill_data_folder(siwc, home, simulator)

    bundle, web = folder / "bundle", ("--profile", "web")
    siwc("dsh", "install", *web, "--yes")
    options = ("--preset", PRESET, "--summary-timeout-ms", 600_000, "--runtime-overlays", "none")
    siwc("compaction", "prepare", *web, *options, "--output", bundle)
    siwc("compaction", "install", bundle, *web, "--yes")
    installed = files(dsh.path, "profiles/web/*", "profiles/node_modules/siwc-*/*")

    simulator.script(Reply(Reasoning("Think."), Text("First.", phase="final_answer")))
    with WebHost(dsh) as host:
        session = host.session("minimal")
        assert session.run("One.").text == "First."
    (log,) = (dsh.path / "sessions").glob(f"*/{session.id}/session.v4.jsonl")

    registration = simulator.registrations[-1]
    access, refresh, _ = simulator.issued_tokens[-3:]
    service = {
        "clientId": registration.client_id,
        "hostId": registration.host_id,
        "name": registration.name,
        "accessToken": access,
        "refreshToken": refresh,
        "reasoningKey": reasoning_key.hex(),
    }
    data = files(home.root, "**/*.json", "**/*.jsonl", "**/*.key")
    return {
        **{"data" / name: content for name, content in data.items()},
        **{"dsh" / name: content for name, content in installed.items()},
        **{"bundle" / name: content for name, content in files(bundle, "*").items()},
        "session.v4.jsonl": log.read_bytes(),
        "simulator.json": as_json(service),
        "reports.json": as_json({command: siwc.json(*command.split()) for command in REPORTS}),
    }


def main(output):
    with tempfile.TemporaryDirectory() as name, Simulator() as simulator:
        folder = Path(name).resolve()
        placeholders = {"@PYTHON@": sys.executable, "@FOLDER@": str(folder), "@SANDBOX@": simulator.url}
        for path, content in freeze(folder, simulator).items():
            for placeholder, value in placeholders.items():
                content = content.replace(value.encode(), placeholder.encode())
            (output / path).parent.mkdir(parents=True, exist_ok=True)
            (output / path).write_bytes(content)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
