"""Unpacks what a release stored. The samples are never edited; docs/dev/formats.md says how each was made."""

import json
import shutil
import sys
import tarfile
from pathlib import Path

import pytest
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from siwc_desktop.core.home import Home
from siwc_desktop.simulator import ACCOUNTS, seal
from siwc_desktop.simulator.accounts import Grant, Registration
from siwc_desktop.simulator.issuer import _Access
from siwc_desktop.simulator.wire import ALL_SCOPES
from tests.released.shared import clock_at, placeholders
from tests.support.commands import Siwc

PLUGIN = "profiles/node_modules/siwc-desktop-dsh"
#: Sentences, which may be reworded.
PROSE = {"advice", "inUse", "message", "nextStep", "outcomeMeanings"}

needs_file_store = pytest.mark.skipif(sys.platform == "win32", reason="the sample keeps its key in a file")


class Release:
    def __init__(self, version):
        self.version = version
        self.folder = Path(__file__).with_name(version)
        self.plugin = self.folder / "dsh" / PLUGIN
        self.commands = list(json.loads((self.folder / "reports.json").read_bytes()))

    def __str__(self):
        return self.version


RELEASE_0_1_0, RELEASE_0_2_0 = RELEASES = Release("0.1.0"), Release("0.2.0")

each_release = pytest.mark.parametrize("release", RELEASES, ids=str)


class Sample:
    """A release's files beside `dsh_home`, as the user who made them had them."""

    def __init__(self, release, dsh_home, simulator):
        self.release, self.dsh_home, self.simulator = release, dsh_home, simulator
        self.folder = dsh_home.path.parent
        self.home = Home(self.folder / "data", simulator.url, "file")
        self._values = placeholders(dsh_home, simulator)
        for name in ("data", "exports", "ca.pem"):
            self.unpack(name, self.folder / name)
        for folder in list(self.home.root.rglob("*.tgz")):
            _pack(folder)

    @property
    def siwc(self):
        return Siwc(self.home, **self.dsh_home.variables)

    @property
    def siwc_then(self):
        """With the clock an hour after the sample was made, as a report may show only what is recent."""
        catalogs = (json.loads(path.read_bytes()) for path in self.release.folder.glob("data/*/catalogs/*"))
        return Siwc(self.home, **clock_at(max(each["fetchedAt"] for each in catalogs) + 3600))

    def read(self, name):
        content = (self.release.folder / name).read_bytes()
        for placeholder, value in self._values.items():
            content = content.replace(placeholder.encode(), json.dumps(value)[1:-1].encode())
        return content

    def read_json(self, name):
        return json.loads(self.read(name))

    def unpack(self, name, target):
        """Git keeps no permissions, so the owner-only ones are set here."""
        if (source := self.release.folder / name).is_dir():
            target.mkdir(mode=0o700, exist_ok=True)
            for child in source.iterdir():
                filled_in = self._values.get(child.stem, child.stem) + child.suffix
                self.unpack(f"{name}/{child.name}", target / filled_in)
        elif source.exists():
            target.touch(mode=0o600)
            target.write_bytes(self.read(name))

    def restore_simulator(self, monkeypatch):
        """A simulator starts empty. Give it the sign-in and the reasoning key, as the service would have."""
        saved = self.read_json("simulator.json")
        client_id = saved["clientId"]
        registration = Registration(client_id, ACCOUNTS["plus"], saved["hostId"], saved["name"], True)
        grant = Grant(registration, ALL_SCOPES, saved["refreshToken"])
        self.simulator._authorization.registrations[client_id] = registration
        self.simulator._issuer._grants[grant.refresh_token] = grant
        self.simulator._issuer._access[saved["accessToken"]] = _Access(grant, expires_at=0)
        monkeypatch.setattr(seal, "_CIPHER", AESGCM(bytes.fromhex(saved["reasoningKey"])))


def _pack(folder):
    """A sample keeps an archive as a folder of its files."""
    files = folder.rename(folder.with_suffix(".files"))
    with tarfile.open(folder, "w:gz") as archive:
        archive.add(files / "package", "package")
    shutil.rmtree(files)


def _leaves(value, path=()):
    if isinstance(value, dict):
        for key in value.keys() - PROSE:
            yield from _leaves(value[key], (*path, key))
    elif isinstance(value, list):
        yield (*path, "length"), len(value)
        for index, each in enumerate(value):
            yield from _leaves(each, (*path, index))
    else:
        yield path, value


def assert_holds(today, released):
    """A later version may add keys, but may not drop or change one."""
    found, wanted = dict(_leaves(today)), dict(_leaves(released))
    assert {path: found.get(path, "missing") for path in wanted} == wanted
