"""The service's prompt cache holds through what the real DSH does."""

import base64
import json
from pathlib import Path

import pytest

from siwc_desktop.core.provider import Provider
from siwc_desktop.simulator import Reply, ToolCall
from tests.harness.presets import preset_row
from tests.support.hosts import WebHost, is_summary, module_rows, stop_bridge
from tests.support.images import png
from tests.support.waiting import until_blocking
from tests.support.world import temporary_world

pytestmark = pytest.mark.xdist_group("dsh-prompt-cache")

LONG = "A long start. " * 6000
LONG_TOKENS = len(LONG) // 4


@pytest.fixture(scope="module")
def host(shared_world):
    rows = [
        *module_rows(shared_world.dsh, Path(__file__).with_name("probe.mjs")),
        {"insert": [{"id": "auto-review", "name": "@deepseek-ai/dsh-experimental-auto-review"}]},
        preset_row("long-tail", {"thresholdRatio": 0.15, "retainTokens": 10_000}),
    ]
    with WebHost(shared_world.dsh, rows) as running:
        yield running


def cached(turn):
    return [each["usage"].get("cacheReadTokens", 0) for each in turn.data("assistant/message")]


def key(record):
    assert record.headers["session_id"] == record.body["prompt_cache_key"]
    return record.headers["session_id"]


def set_tools(session, *names):
    session.command(f"/set-tools {json.dumps(names)}")


def test_forks_use_the_first_sessions_cache_also_when_dsh_has_not_loaded_it():
    with temporary_world() as world:
        with WebHost(world.dsh) as host:
            first = host.session()
            first.run(LONG)
            assert cached(first.fork().run("Hello."))[0] > LONG_TOKENS
            silent = first.fork().fork()
            assert cached(first.run("Go on."))[0] > LONG_TOKENS
        with WebHost(world.dsh) as host:
            fork = host.resume(silent.id)
            assert cached(fork.run("Hello again."))[0] > LONG_TOKENS
            assert cached(fork.fork().run("And again."))[0] > LONG_TOKENS
            host.session().run(LONG)
        *family, stranger = map(key, world.simulator.requests("responses"))
        assert len(family) == 5
        assert set(family) == {family[0]} != {stranger}


@pytest.mark.parametrize(("tool", "shares"), [("subagent_fork", True), ("subagent", False)])
def test_only_a_subagent_with_its_parents_history_has_its_key(host, service, tool, shares):
    first = host.session()
    first.run(LONG)
    session = first.fork()
    service.script(Reply(ToolCall(tool, {"description": "Look", "prompt": "Look around."})))
    session.run("Delegate.")
    session.turns(3)
    parent, *others = service.requests("responses")
    [child] = [each for each in others if "Delegate." not in json.dumps(each.body["input"])]
    assert (key(child) == key(parent)) is shares


def test_the_reviews_of_a_session_have_one_key_of_their_own(host, service):
    (host.dsh_home.project / "a.txt").write_text("Words.")
    read, verdict = Reply(ToolCall("read", {"file_path": "a.txt"})), '{"risk":"low","decision":"allow"}'
    for session in (host.session(), host.session()):
        session.command("/permission auto")
        service.script(read, verdict, read, verdict, "Done.")
        assert session.run("Read a.txt twice.").text == "Done."
    keys = list(map(key, service.requests("responses")))
    assert [keys.index(each) for each in keys] == [0, 1, 0, 1, 0, 5, 6, 5, 6, 5]


@pytest.mark.parametrize("accepted", [True, False])
def test_a_tool_that_appears_in_mid_session_works(host, service, monkeypatch, accepted):
    monkeypatch.setattr(service.limits, "additional_tools", accepted)
    session = host.session()
    set_tools(session)
    session.run(LONG)
    set_tools(session, "late")
    service.script(Reply(ToolCall("late")), "Done.")
    turn = session.run("Use the new tool.")
    assert [each["message"].get("isError", False) for each in turn.data("tool/result")] == [False]
    assert [count > LONG_TOKENS for count in cached(turn)] == [accepted, True]
    assert (turn.text, turn.notices) == ("Done.", [])

    stop_bridge(host)
    assert cached(session.run("After a restart."))[0] > LONG_TOKENS
    set_tools(session)
    assert session.run("It is gone.").outcome == "completed"
    assert '"name": "late", "description"' not in json.dumps(service.requests("responses")[-1].body)


def test_a_summary_of_the_part_before_an_added_tool_has_the_cached_list(host, service):
    session = host.session("long-tail")
    set_tools(session)
    session.run(LONG)
    session.run("Recent words. " * 4000)
    set_tools(session, "late")
    session.run("More words. " * 2500)
    assert session.run("Go on.").summaries == [None]
    first, *_, summary, after = service.requests("responses")
    assert is_summary(summary)
    assert summary.body["tools"] == first.body["tools"]
    assert '"late"' in json.dumps(after.body["tools"])


def test_dropped_images_and_a_compaction_are_named_as_causes(host, shared_world, service):
    def causes():
        def recorded():
            answered = [each for each in tasks.attempts(session.id, 99) if each.outcome == "OK"]
            return len(answered) == len(service.requests("responses")) and answered

        return [each.miss.cause for each in reversed(until_blocking(recorded)) if each.miss]

    tasks, session = Provider(shared_world.home).tasks, host.session()
    set_tools(session)
    session.run(LONG)
    set_tools(session, "late")
    for number in range(3):
        pictures = (base64.b64encode(png(350, 16 * number + each)).decode() for each in range(16))
        blocks = [{"type": "image", "mediaType": "image/png", "data": data} for data in pictures]
        session.send_blocks([*blocks, {"type": "text", "text": "Look."}])()
    assert causes() == ["images"]
    session.compact()
    session.run("Go on.")
    assert set(causes()[1:]) == {"compaction"}
