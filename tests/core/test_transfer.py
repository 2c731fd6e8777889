"""Exporting and importing all settings."""

import json
from contextlib import aclosing, suppress

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from siwc_desktop.base.errors import SiwcError
from siwc_desktop.core.network.draft import RouteDraft
from siwc_desktop.core.policy.formats import read_bytes
from siwc_desktop.core.policy.rules import review
from siwc_desktop.core.provider import Provider
from siwc_desktop.core.settings import NetworkSettings, RouteMode, Settings
from siwc_desktop.core.transfer.comparison import differences
from siwc_desktop.core.transfer.file import FORMAT, MAX_BYTES, export_bytes, export_file, parse, read_file
from siwc_desktop.core.transfer.plan import plan_import
from tests.support.proxies import Authority

PROXY = {"route": "http", "proxyHost": "proxy.example", "proxyPort": 8080, "proxyUser": "我"}
EVERYTHING = {
    "requestPolicy": {"responseHeadersTimeoutMs": 120_000, "maxRetries": 1},
    "limits": {"maxEventBytes": 1 << 20},
    "connection": {"outageWaitMs": 0},
    "compaction": {"compactAtTokens": 120_000, "summaryTimeoutMs": 600_000},
    "contextOverrides": {"gpt-5.5": 200_000},
    "models": {"gpt-5.5": {"effort": "high"}, "new": {"added": {"images": True}}},
    "network": {**PROXY, "transport": "websocket"},
    "language": "zh_CN",
    "appearance": "dark",
    "recordUsage": False,
    "tray": True,
    "notifications": False,
    "notifyStopped": False,
    "notifyNeedsYou": False,
    "notifyFinished": False,
    "saver": {
        "ownCompactAtTokens": 300_000,
        **dict.fromkeys(("compaction", "verbosity", "titles", "searches", "reviews"), True),
    },
}


def export(**settings):
    return json.dumps({"format": FORMAT, "version": 1, **settings}, ensure_ascii=False, indent=2).encode()


def lines(plan):
    return [f"{each.title}: {each.in_words(each.old)} > {each.in_words(each.new)}" for each in plan.changes]


async def test_every_setting_moves_and_no_secret_does(signed_in, home, tmp_path):
    assert {"version", *EVERYTHING} == set(Settings.__struct_encode_fields__)
    await signed_in.import_settings(await signed_in.plan_import(parse(export(**EVERYTHING), "file")))
    await signed_in.save_route(
        RouteDraft(RouteMode.HTTP, "proxy.example", "8080", "我", "canary"), test=False
    )
    saved = signed_in.read_settings()
    assert saved.network.password_stamp
    export_file(saved, tmp_path / "all.json", home.root)
    assert json.loads((tmp_path / "all.json").read_bytes()) == json.loads(export(**EVERYTHING))
    assert len(review(read_bytes(export_bytes(saved), "file").entries).accepted()) == 6

    async with aclosing(Provider(home._replace(root=tmp_path / "other"))) as other:
        plan = await other.plan_import(read_file(tmp_path / "all.json"))
        assert not other.home.settings_file.exists()
        await other.import_settings(plan)
        assert other.read_settings() == replace(saved, network=replace(saved.network, password_stamp=""))
    assert "proxy.example:8080" in plan.warnings[0]
    assert "password is never exported" in plan.notes[0]
    assert lines(plan)[0] == "Proxy type: System > HTTP"
    assert "Notify when a task stops: On > Off" in lines(plan)
    assert "Saver: cheaper model for auto-review: Off > On" in lines(plan)
    assert "Compact at, when the saver is off: Default > 300,000" in lines(plan)
    assert "Auto-review will use a cheaper model" in plan.warnings[1]
    assert [each.key for each in plan.changes if each.title == each.key] == []
    assert {"Headers timeout: Default (60 s) > 2 min", "gpt-5.5 · Reasoning effort: Not set > high"} < set(
        lines(plan)
    )


def test_a_setting_that_is_added_later_is_exported_and_listed():
    class Later(Settings, frozen=True):
        new_switch: bool = False

    assert json.loads(export_bytes(Later(new_switch=True)))["newSwitch"] is True
    [change] = differences(Later(), Later(new_switch=True))
    assert (change.title, change.in_words(change.new)) == ("newSwitch", "On")


async def test_a_password_stays_with_its_proxy_and_never_goes_to_another(provider):
    await provider.save_route(RouteDraft(RouteMode.HTTP, "proxy.example", "8080", "我", "canary"), test=False)
    stamp = provider.read_settings().network.password_stamp
    same = await provider.plan_import(parse(export(network=PROXY, language="en"), "file"))
    await provider.import_settings(same)
    assert (same.warnings, same.notes) == ([], [])
    assert (
        await provider._parts.vault.proxy_password(provider.read_settings().network.password_stamp)
        == "canary"
    )

    elsewhere = {**PROXY, "proxyHost": "other.example", "passwordStamp": stamp}
    await provider.import_settings(await provider.plan_import(parse(export(network=elsewhere), "file")))
    assert provider.read_settings().network.password_stamp == ""
    assert provider.read_accounts().proxy_password is None


def test_a_ca_file_comes_along_only_if_it_is_here(tmp_path):
    def plan(path):
        return plan_import(here, parse(export(network={"caFile": str(path)}), "file"))

    here = Settings(network=NetworkSettings(ca_file=str(tmp_path / "mine.pem")))
    (tmp_path / "ca.pem").write_bytes(Authority(tmp_path).path.read_bytes())
    (tmp_path / "text.pem").write_text("no certificate")
    assert plan(tmp_path / "ca.pem").after.network.ca_file == str(tmp_path / "ca.pem")
    assert "could read your tokens" in plan(tmp_path / "ca.pem").warnings[0]
    assert "no longer be trusted" in plan("").warnings[0]
    for path in (
        tmp_path / "gone.pem",
        tmp_path / "text.pem",
        tmp_path,
        f"/{tmp_path}/ca.pem",
        "ca.pem",
        "/\0",
    ):
        assert plan(path).after == here
        assert "is left out" in plan(path).notes[0]


async def test_settings_that_changed_after_the_preview_are_not_overwritten(provider):
    plan = await provider.plan_import(parse(export(**EVERYTHING), "file"))
    await provider.set_timing(True)
    with pytest.raises(SiwcError, match="SETTINGS_CONFLICT"):
        await provider.import_settings(plan)
    assert provider.read_settings() == Settings().with_policy({"timing": True})


def test_an_export_never_replaces_a_file_of_the_app(home):
    with pytest.raises(SiwcError, match="inside the data folder"):
        export_file(Settings(), home.root / "settings.json", home.root)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_as_windows_saves_it_reads_the_same(encoding):
    text = export(**EVERYTHING).decode().replace("\n", "\r\n").replace("  ", "\t")
    assert parse(text.encode(encoding), "file") == parse(export(**EVERYTHING), "file")


def test_a_copy_of_the_settings_file_is_taken_too():
    settings = parse(export(**EVERYTHING), "file")
    assert parse(msgspec.json.encode(settings), "file") == settings


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b" \n", "is empty"),
        (b"\x89PNG\r\n", "not UTF-8"),
        (b"maxRetries: 1", "not a JSON file"),
        (b"[" * 100_000, "not a JSON file"),
        (b"[]", "does not hold SIWC Desktop's settings"),
        (b'{"format": "other", "network": {}}', "does not hold SIWC Desktop's settings"),
        (b'{"version": 1, "requestPolicy": {}}', "only a request policy"),
        (b'{"version": 1, "accounts": []}', "a sign-in cannot move"),
        (export()[:-2], "line 3, column 15"),
        (b"// mine\n" + export(), "line 1, column 1"),
        (export(version=2, later=1), "format 2, from a newer"),
        (export(version=True), "no valid version"),
        (export(later=1), "unknown field `later`"),
        (export(language="tlh"), "$.language"),
        (export(requestPolicy={"responseHeadersTimeoutMs": "2 min"}), "explicitly to 0 or 1"),
        (export(network={"route": "http"}), "proxy is not valid"),
        (b'{"network": {}, "network": {}}', "key network twice"),
        (export() + b" " * MAX_BYTES, "larger than 1 MiB"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_bad_file_is_refused_with_its_cause(data, cause):
    with pytest.raises(SiwcError, match="SETTINGS_FILE_INVALID") as refusal:
        plan_import(Settings(), parse(data, "file"))
    assert cause in refusal.value.message


VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.sampled_from(["", "http", "90s", "\0", "我"]),
    lambda inner: st.dictionaries(
        st.sampled_from([*PROXY, "maxRetries", "effort", "added"]), inner, max_size=2
    ),
    max_leaves=3,
)


@given(st.sampled_from(list(EVERYTHING)), VALUES)
def test_any_value_is_refused_or_survives_a_round_trip(key, value):
    with suppress(SiwcError):
        plan = plan_import(Settings(), parse(export(**{key: value}), "file"))
        assert parse(export_bytes(plan.after), "file") == plan.after
        assert all(lines(plan))


def test_a_proxy_is_saved_as_the_form_would_save_it():
    typed = {**PROXY, "proxyHost": " [::1] ", "proxyUser": "me "}
    saved = plan_import(Settings(), parse(export(network=typed), "file")).after.network
    assert (saved.proxy_host, saved.proxy_user) == ("::1", "me")


def test_the_loss_of_a_password_is_said_also_when_the_new_proxy_needs_one():
    here = Settings(network=NetworkSettings(RouteMode.HTTP, "old.example", 1, "me", "stamp"))
    notes = " ".join(plan_import(here, parse(export(network=PROXY), "file")).notes)
    assert "never exported" in notes
    assert "will be deleted" in notes
