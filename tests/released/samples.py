"""Unpacks what version 1 stored. The samples are never edited; docs/dev/formats.md says how each was made."""

import json
import sys
from pathlib import Path

import pytest
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from siwc_desktop.core.home import Home
from siwc_desktop.simulator import ACCOUNTS, seal
from siwc_desktop.simulator.accounts import Grant, Registration
from siwc_desktop.simulator.issuer import _Access
from siwc_desktop.simulator.wire import ALL_SCOPES

VERSION_1 = Path(__file__).with_name("version_1")

needs_file_store = pytest.mark.skipif(sys.platform == "win32", reason="the sample keeps its key in a file")


def read_json(name):
    return json.loads((VERSION_1 / name).read_bytes())


def filled_in(sample, folder, simulator):
    content = sample.read_bytes()
    for name, value in {"@PYTHON@": sys.executable, "@FOLDER@": folder, "@SANDBOX@": simulator.url}.items():
        # Placeholders occur only inside JSON strings.
        content = content.replace(name.encode(), json.dumps(str(value))[1:-1].encode())
    return content


def unpack(name, target, folder, simulator):
    """Copy a sample folder. Git keeps no permissions, so the owner-only ones are set here."""
    target.mkdir(mode=0o700, exist_ok=True)
    for sample in sorted((VERSION_1 / name).rglob("*")):
        path = target / sample.relative_to(VERSION_1 / name)
        if sample.is_dir():
            path.mkdir(mode=0o700)
        else:
            path.touch(mode=0o600)
            path.write_bytes(filled_in(sample, folder, simulator))


def unpack_data_folder(folder, simulator):
    unpack("data", folder / "data", folder, simulator)
    return Home(folder / "data", simulator.url, "file")


def restore_simulator(simulator, monkeypatch):
    """A simulator starts empty. Give it the sample's sign-in and reasoning key, as the service would have."""
    saved = read_json("simulator.json")
    registration = Registration(saved["clientId"], ACCOUNTS["plus"], saved["hostId"], saved["name"], True)
    grant = Grant(registration, ALL_SCOPES, saved["refreshToken"])
    simulator._authorization.registrations[registration.client_id] = registration
    simulator._issuer._grants[grant.refresh_token] = grant
    simulator._issuer._access[saved["accessToken"]] = _Access(grant, expires_at=0)
    monkeypatch.setattr(seal, "_CIPHER", AESGCM(bytes.fromhex(saved["reasoningKey"])))
