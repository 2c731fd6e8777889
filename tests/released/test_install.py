"""The plugin, bundle and session of version 1, on the real DSH with today's bridge and commands."""

import json

import pytest

from siwc_desktop import RESOURCES
from siwc_desktop.simulator import Reply, ToolCall
from tests.released.samples import (
    VERSION_1,
    filled_in,
    needs_file_store,
    restore_simulator,
    unpack,
    unpack_data_folder,
)
from tests.support.commands import Siwc
from tests.support.hosts import WebHost, is_summary

pytestmark = needs_file_store

PLUGIN = "profiles/node_modules/siwc-desktop-dsh"
BUNDLE = VERSION_1 / "bundle"
SESSION = VERSION_1 / "session.v4.jsonl"
WEB = ("--profile", "web")
SUMMARY = "## Goal\n- A short checkpoint."
#: A request for a title would take one of the scripted replies.
NO_TITLES = [{"id": "session-title-llm", "disabled": True}]


@pytest.fixture
def siwc(tmp_path, dsh_home, simulator, monkeypatch):
    restore_simulator(simulator, monkeypatch)
    unpack("dsh", dsh_home.path, tmp_path, simulator)
    return Siwc(unpack_data_folder(tmp_path, simulator), **dsh_home.variables)


def plugin_files(folder):
    paths = (path for path in folder.rglob("*") if path.is_file() and path.name != "cordis.patch.yml")
    return {path.relative_to(folder): path.read_bytes() for path in paths}


def repaired_presets(siwc):
    presets = siwc.json("compaction", "status", *WEB)["presets"]
    return [preset["id"] for preset in presets if preset["state"] == "repaired"]


def assert_calls_a_tool(host, simulator):
    (host.dsh_home.project / "a.txt").write_text("The word is 琥珀.", encoding="utf-8")
    simulator.script(Reply(ToolCall("read", {"file_path": "a.txt"})), "It is amber.")
    assert host.session("standard").run("What is the word in a.txt?").text == "It is amber."
    items = simulator.requests("responses")[-1].body["input"]
    (result,) = [item for item in items if item.get("type") == "function_call_output"]
    assert "琥珀" in str(result["output"])


def assert_compacts(host, simulator):
    """Returns the request for the summary."""
    simulator.script("Answer.", "Answer.", SUMMARY, "After.")
    session = host.session("standard")
    for prompt in ("Old words. " * 2000, "Recent words."):
        assert session.run(prompt).text == "Answer."
    (record,) = session.compact().data("compaction/summary")
    assert record["summary"] == [{"type": "text", "text": SUMMARY}]
    assert "maxTokens" not in record  # DSH's own backend would record its cap.
    assert session.run("Go on.").text == "After."
    *_, summary, after = simulator.requests("responses")
    history = json.dumps(after.body["input"])
    assert ("A short checkpoint." in history, "Old words." in history) == (True, False)
    return summary


def assert_replays_reasoning(host, simulator, folder):
    log = filled_in(SESSION, folder, simulator)
    session_id = json.loads(log.splitlines()[0])["id"]
    # DSH names this folder after the project's path, and made it for an earlier session.
    (sessions,) = (path for path in (host.dsh_home.path / "sessions").iterdir() if path.is_dir())
    (sessions / session_id).mkdir()
    (sessions / session_id / SESSION.name).write_bytes(log)
    simulator.script("Second.")
    assert host.resume(session_id).run("Two.").text == "Second."
    items = simulator.requests("responses")[-1].body["input"]
    (reasoning,) = [item for item in items if item.get("type") == "reasoning"]
    assert reasoning["encrypted_content"] in log.decode()
    assert [item["phase"] for item in items if item.get("role") == "assistant"] == ["final_answer"]


def test_the_released_plugin_works_with_todays_bridge(siwc, dsh_home, simulator, tmp_path):
    with WebHost(dsh_home, NO_TITLES) as host:
        assert_calls_a_tool(host, simulator)
        summary = assert_compacts(host, simulator)
        assert_replays_reasoning(host, simulator, tmp_path)
    instruction = (VERSION_1 / "dsh" / PLUGIN / "checkpoint.txt").read_bytes().decode()
    assert summary.body["input"][-1]["content"][0]["text"] == instruction


def test_the_install_is_read_updated_and_rolled_back(siwc, dsh_home, simulator, tmp_path):
    todays = plugin_files(RESOURCES / "dsh-plugin")
    differs = plugin_files(dsh_home.path / PLUGIN) != todays
    (before,) = siwc.json("dsh", "status", *WEB)["profiles"]
    assert before["state"] == ("stale" if differs else "installed")
    assert ("plugin-differs" in before["stale"]) == differs
    assert (before["recorded"]["home"], before["recorded"]["sandboxUrl"]) == (
        str(tmp_path / "data"),
        simulator.url,
    )
    assert (before["route"], before["problems"]) == ("shared-folder", [])
    assert repaired_presets(siwc) == ["standard"]
    review = siwc.json("compaction", "diff", BUNDLE)
    assert (review["clean"], review["comparedWithProfile"], review["findings"]) == (True, True, [])
    assert (review["presets"], review["limits"]) == (["standard"], {"summaryTimeoutMs": 600_000})

    after = siwc.json("dsh", "install", *WEB, "--yes")
    assert (after["state"], after["stale"]) == ("installed", [])
    assert plugin_files(dsh_home.path / PLUGIN) == todays
    with WebHost(dsh_home, NO_TITLES) as host:
        assert is_summary(assert_compacts(host, simulator))
        assert_replays_reasoning(host, simulator, tmp_path)

    assert siwc.json("compaction", "rollback", *WEB, "--yes")["removed"]
    assert repaired_presets(siwc) == []
