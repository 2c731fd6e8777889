"""What a release stored in the data folder opens, whole, in every later one."""

import json
from contextlib import aclosing

import msgspec
import pytest

from siwc_desktop.core.home import Home
from siwc_desktop.core.provider import Provider
from siwc_desktop.ui.shell.app import PlacementFile
from tests.released.samples import (
    VERSION_1,
    needs_file_store,
    read_json,
    restore_simulator,
    unpack_data_folder,
)
from tests.support.commands import Siwc

EVERY_FIELD = VERSION_1 / "every-field"
REPORTS = read_json("reports.json")
#: Sentences, which may be reworded.
PROSE = {"advice", "inUse"}


@pytest.fixture
def home(tmp_path, simulator):
    return unpack_data_folder(tmp_path, simulator)


def leaves(value, path=()):
    if isinstance(value, dict | list):
        for key, each in value.items() if isinstance(value, dict) else enumerate(value):
            if key not in PROSE:
                yield from leaves(each, (*path, key))
    else:
        yield path, value


def assert_holds(today, released):
    """A later version may add keys, but may not drop or change one."""
    found = dict(leaves(today))
    assert {path: found.get(path, "missing") for path, _ in leaves(released)} == dict(leaves(released))


@needs_file_store
@pytest.mark.parametrize("command", REPORTS)
def test_a_command_reports_what_version_1_did(home, simulator, command):
    assert_holds(Siwc(home).json(*command.split()), REPORTS[command])
    assert simulator.requests() == []


@needs_file_store
def test_the_sealed_tokens_renew_without_a_new_sign_in(home, simulator, monkeypatch):
    restore_simulator(simulator, monkeypatch)
    simulator.script("Still signed in.")
    assert Siwc(home).json("check")["text"] == "Still signed in."
    (refresh,) = simulator.requests("refresh")
    assert refresh.body["refresh_token"] == read_json("simulator.json")["refreshToken"]


@needs_file_store
async def test_the_settings_and_the_sealed_proxy_password_open(home):
    async with aclosing(Provider(home)) as provider:
        settings = provider.read_settings()
        assert_holds(json.loads(msgspec.json.encode(settings)), read_json("data/settings.json"))
        assert await provider._parts.vault.proxy_password(settings.network.password_stamp) == "password"


def test_the_window_keeps_its_size_and_page(home):
    assert_holds(msgspec.to_builtins(PlacementFile(home.root).read()), read_json("data/window.json"))


def without_later_keys(today, stored):
    """A key that was added later must be empty when an old file is opened."""
    if isinstance(stored, dict):
        assert not any(today[key] for key in today.keys() - stored.keys())
        return {key: without_later_keys(today[key], value) for key, value in stored.items()}
    if isinstance(stored, list):
        return [without_later_keys(*pair) for pair in zip(today, stored, strict=True)]
    return today


class SampleKeyring:
    async def load(self, key_id):
        return {"0f": bytes(range(32))}[key_id]


async def test_a_data_folder_with_every_field_set_opens_whole():
    async with aclosing(Provider(Home(EVERY_FIELD), clock=lambda: 10, keyring=SampleKeyring())) as provider:
        opened = {
            "accounts.json": provider.read_accounts(),
            "settings.json": provider.read_settings(),
            "catalogs/a1.json": provider._parts.catalogs.cached(),
        }
        for name, value in opened.items():
            stored = json.loads((EVERY_FIELD / name).read_bytes())
            assert without_later_keys(json.loads(msgspec.json.encode(value)), stored) == stored
        assert (await provider._parts.sessions.peek()).token == "access"
        assert await provider._parts.vault.proxy_password("stamp") == "password"
