"""What a release stored in the data folder, or exported, opens whole in every later one."""

import csv
import json
from contextlib import aclosing

import msgspec
import pytest

from siwc_desktop.core.home import Home
from siwc_desktop.core.provider import Provider
from siwc_desktop.diagnostics.selftest import remembered
from siwc_desktop.ui.shell.app import PlacementFile
from tests.released.samples import RELEASE_0_1_0, RELEASES, assert_holds, each_release, needs_file_store

EVERY_FIELD = RELEASE_0_1_0.folder / "every-field"


@needs_file_store
@pytest.mark.parametrize(
    ("release", "command"), [(each, command) for each in RELEASES for command in each.commands], ids=str
)
def test_a_command_reports_what_the_release_did(sample, simulator, command):
    assert_holds(sample.siwc_then.json(*command.split()), sample.read_json("reports.json")[command])
    assert simulator.requests() == []


@needs_file_store
@each_release
def test_the_sealed_tokens_renew_without_a_new_sign_in(sample, simulator):
    simulator.script("Still signed in.")
    assert sample.siwc.json("check")["text"] == "Still signed in."
    (refresh,) = simulator.requests("refresh")
    assert refresh.body["refresh_token"] == sample.read_json("simulator.json")["refreshToken"]


def exported_usage(siwc, path):
    siwc("usage", "export", path)
    return read_csv(path)


def read_csv(path):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))


@needs_file_store
def test_the_ledger_keeps_every_attempt_and_takes_more(sample, tmp_path):
    released = read_csv(sample.folder / "exports" / "usage.csv")
    assert_holds(exported_usage(sample.siwc_then, tmp_path / "before.csv"), released)
    sample.siwc("usage", "on")
    sample.siwc("check")
    *old, new = exported_usage(sample.siwc, tmp_path / "after.csv")
    assert_holds(old, released)
    assert (new["purpose"], new["outcome"]) == ("check", "OK")
    assert list(new)[: len(released[0])] == list(released[0])
    for by in ("account", "purpose"):  # From the sums that the first write added.
        total = sample.siwc.json("usage", "--since", "all", "--by", by)["total"]
        assert total["inputTokens"] == sum(int(row["inputTokens"]) for row in (*old, new))


@needs_file_store
def test_the_settings_export_as_they_did(sample):
    exported = json.loads(sample.siwc("settings", "export").stdout)
    assert_holds(exported, sample.read_json("exports/settings.json"))


def test_exported_settings_import_whole(sample, siwc):
    assert siwc.json("settings", "import", sample.folder / "exports" / "settings.json", "--yes")["imported"]
    assert_holds(json.loads(siwc("settings", "export").stdout), sample.read_json("exports/settings.json"))


def test_an_exported_policy_imports_whole(sample, siwc):
    siwc("policy", "import", sample.folder / "exports" / "policy.yaml")
    assert_holds(siwc.json("policy", "show"), sample.read_json("reports.json")["policy show"])


# No command shows the rest.


@needs_file_store
@each_release
async def test_the_settings_and_the_sealed_proxy_password_open(sample):
    async with aclosing(Provider(sample.home)) as provider:
        settings = provider.read_settings()
        assert_holds(json.loads(msgspec.json.encode(settings)), sample.read_json("data/settings.json"))
        assert await provider._parts.vault.proxy_password(settings.network.password_stamp) == "password"


@each_release
def test_the_window_keeps_its_size_and_page(sample):
    placement = PlacementFile(sample.home.root).read()
    assert_holds(msgspec.to_builtins(placement), sample.read_json("data/window.json"))


def test_the_last_self_test_is_remembered(sample, dsh_home):
    (stored,) = sample.read_json("data/self-test.json")["results"]
    result = remembered(sample.home, dsh_home.command, stored["dshVersion"])
    assert_holds(json.loads(msgspec.json.encode(result)), stored)


async def test_a_failed_compaction_becomes_a_notice(sample):
    name = "data/sandbox/compaction-failure.json"
    (sample.folder / name).unlink()  # What is there at the start is no news.
    async with aclosing(Provider(sample.home)) as provider:
        feed = provider.notices()
        sample.unpack(name, sample.folder / name)
        assert [notice.code for notice in feed.poll()] == [sample.read_json(name)["code"]]


LATER_DEFAULTS = {"appearance": "system", "recordUsage": True, "notifications": True}
LATER_DEFAULTS |= dict.fromkeys(("notifyStopped", "notifyNeedsYou", "notifyFinished"), True)


def without_later_keys(today, stored):
    """A key that was added later must be empty, or have its default, when an old file is opened."""
    if isinstance(stored, dict):
        for key in today.keys() - stored.keys():
            assert (today[key] or None) == LATER_DEFAULTS.get(key)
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
