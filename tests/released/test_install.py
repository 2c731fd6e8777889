"""A release's plugin, bundles and session, on the real DSH with today's bridge and commands."""

import json

import pytest

from siwc_desktop import RESOURCES
from siwc_desktop.simulator import Reply, Text, ToolCall, WebSearch
from tests.released.samples import PLUGIN, RELEASE_0_1_0, assert_holds, each_release, needs_file_store
from tests.released.shared import HEADLESS, WEB, ask_card
from tests.support.hosts import MODEL, WebHost, is_summary

pytestmark = needs_file_store

SESSION = "session.v4.jsonl"
SUMMARY = "## Goal\n- A short checkpoint."
TODAYS_PLUGIN = RESOURCES / "dsh-plugin"


@pytest.fixture
def siwc(sample, dsh_home):
    sample.unpack("dsh", dsh_home.path)
    return sample.siwc


@pytest.fixture
def siwc_with_pnpm(siwc, sample, dsh_home):
    """`headless` was installed with pnpm, which now unpacks its archives again.

    The commands have no variable that leads to DSH, only the saved location.
    """
    dsh_home.use_pnpm(True)
    finished = dsh_home.find().cli.run("plugin", *HEADLESS, "install")
    assert finished.code == 0, finished.stderr
    siwc.env = {
        name: value for name, value in sample.siwc.env.items() if name not in ("SIWC_DSH", "DSH_HOME")
    }
    return siwc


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


def assert_replays_reasoning(host, simulator, sample):
    log = sample.read(SESSION)
    session_id = json.loads(log.splitlines()[0])["id"]
    # DSH names this folder after the project's path, and made it for an earlier session.
    (sessions,) = (path for path in (host.dsh_home.path / "sessions").iterdir() if path.is_dir())
    (sessions / session_id).mkdir()
    (sessions / session_id / SESSION).write_bytes(log)
    simulator.script("Second.")
    assert host.resume(session_id).run("Two.").text == "Second."
    items = simulator.requests("responses")[-1].body["input"]
    (reasoning,) = [item for item in items if item.get("type") == "reasoning"]
    assert reasoning["encrypted_content"] in log.decode()
    assert [item["phase"] for item in items if item.get("role") == "assistant"] == ["final_answer"]


def assert_searches_on_the_default_model(host, simulator):
    page = "https://example.com/cats"
    found = Reply(WebSearch("cats", [page]), Text("Cats purr."))
    simulator.script(Reply(ToolCall("web_search", {"queries": ["cats"]})), found, "They purr.")
    request = {"cwd": str(host.dsh_home.project), "agentPreset": "standard"}
    session = host.resume(host.call("session/create", request=request)["sessionId"])
    assert session.run("Look it up.").text == "They purr."
    *_, search, last = (record.body for record in simulator.requests("responses"))
    assert [tool["type"] for tool in search["tools"]] == ["web_search"]
    assert (last["model"], last["reasoning"]["effort"], last["text"]) == (MODEL, "high", {"verbosity": "low"})
    told = json.dumps(last["input"][-1]["output"])
    assert ("Cats purr." in told, page in told) == (True, True)


def assert_shows_the_card(host):
    """These are the parts that the plugin's script draws."""
    view = ask_card(host, language="en")["view"]
    assert view.keys() >= {"title", "intro", "close", "label", "sections"}
    assert view["label"]["tone"] == "success"
    assert "个人" in [row["title"] for section in view["sections"] for row in section["rows"]]


@each_release
def test_the_released_plugin_works_with_todays_bridge(siwc, sample, dsh_home, simulator):
    with WebHost(dsh_home) as host:
        assert_calls_a_tool(host, simulator)
        summary = assert_compacts(host, simulator)
        assert_replays_reasoning(host, simulator, sample)
    instruction = (sample.release.plugin / "checkpoint.txt").read_bytes().decode()
    assert summary.body["input"][-1]["content"][0]["text"] == instruction


def test_the_released_plugin_searches_and_gets_its_card(siwc, sample, dsh_home, simulator):
    with WebHost(dsh_home) as host:
        assert_searches_on_the_default_model(host, simulator)
        assert_shows_the_card(host)
        (running,) = siwc.json("status")["hosts"]
    assert (running["profile"], running["needsRestart"]) == ("web", False)
    assert simulator.requests("socket")
    assert (sample.home.root / "bridge.log").read_bytes() == sample.read("data/bridge.log")


@each_release
def test_the_install_is_read_updated_and_rolled_back(siwc, sample, dsh_home, simulator):
    todays = plugin_files(TODAYS_PLUGIN)
    differs = plugin_files(dsh_home.path / PLUGIN) != todays
    (before,) = siwc.json("dsh", "status", *WEB)["profiles"]
    assert before["state"] == ("stale" if differs else "installed")
    assert ("plugin-differs" in before["stale"]) == differs
    assert (before["recorded"]["home"], before["recorded"]["sandboxUrl"]) == (
        str(sample.home.root),
        simulator.url,
    )
    assert (before["route"], before["problems"]) == ("shared-folder", [])
    assert repaired_presets(siwc) == ["standard"]
    review = siwc.json("compaction", "diff", sample.release.folder / "bundle")
    assert (review["clean"], review["comparedWithProfile"], review["findings"]) == (True, True, [])
    assert (review["presets"], review["limits"]) == (["standard"], {"summaryTimeoutMs": 600_000})

    after = siwc.json("dsh", "install", *WEB, "--yes")
    assert (after["state"], after["stale"]) == ("installed", [])
    assert plugin_files(dsh_home.path / PLUGIN) == todays
    with WebHost(dsh_home) as host:
        if sample.release is not RELEASE_0_1_0:
            assert_searches_on_the_default_model(host, simulator)
        assert is_summary(assert_compacts(host, simulator))
        assert_replays_reasoning(host, simulator, sample)

    assert siwc.json("compaction", "rollback", *WEB, "--yes")["removed"]
    assert repaired_presets(siwc) == []


def test_dsh_is_reported_as_it_was_and_an_install_by_pnpm_is_updated(siwc_with_pnpm, sample, dsh_home):
    siwc, reports = siwc_with_pnpm, sample.read_json("dsh-reports.json")
    for profile in reports["dsh status"]["profiles"]:
        for key in ("overall", "state", "stale"):  # These say whether today's plugin differs.
            del profile[key]
    for command, report in reports.items():
        assert_holds(siwc.json(*command.split()), report)

    after = siwc.json("dsh", "install", *HEADLESS, "--yes")
    assert (after["state"], after["route"], after["stale"]) == ("installed", "plugin-manager", [])
    assert (after["defaultModel"]["model"], after["webSearch"]["onPlan"]) == (MODEL, True)
    installed = dsh_home.path / "profiles" / "headless" / "node_modules" / "siwc-desktop-dsh"
    assert plugin_files(installed) == plugin_files(TODAYS_PLUGIN)


def test_the_install_is_removed_and_a_reset_then_knows_every_file(siwc_with_pnpm, sample, dsh_home):
    siwc_with_pnpm("dsh", "uninstall", "--all", "--yes")
    for profile in ("web", "headless"):
        assert "siwc" not in json.dumps(dsh_home.manifest(profile))
    assert list(dsh_home.path.glob("profiles/**/node_modules/siwc-*")) == []
    assert list(sample.home.root.rglob("*.tgz")) == []

    # The simulator knows the active account's sign-in alone, so it confirms no other revocation.
    assert "REMOTE_REVOCATION_UNCONFIRMED" in siwc_with_pnpm("reset", "--yes", expect=1).stderr
    assert not sample.home.root.exists()
