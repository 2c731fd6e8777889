"""Titles, auto-review, plan mode and generation controls, with nothing but the plugin installed."""

import json
from functools import partial
from pathlib import Path

import pytest

from siwc_desktop import RESOURCES
from siwc_desktop.core.provider import Provider
from siwc_desktop.dsh.contract import CONTRACT, PROVIDER_ID
from siwc_desktop.simulator import Gate, Pause, Reasoning, Reply, Text, ToolCall, approve, faults
from tests.harness.presets import preset_row
from tests.support.accounts import sign_in_blocking
from tests.support.commands import Siwc
from tests.support.hosts import (
    MODEL,
    SdkHost,
    Turn,
    WebHost,
    is_summary,
    is_title,
    module_rows,
    other_provider_rows,
    set_policy,
    timing_codes,
)
from tests.support.waiting import until_blocking

pytestmark = pytest.mark.xdist_group("dsh-side-calls")

CAPPED_SUBAGENT = {
    "id": "tool-subagent",
    "name": "@deepseek-ai/dsh-tool-subagent",
    "config": {"provider": "spawn", "agentOptions": {"maxTokens": 500}},
}


@pytest.fixture(scope="module")
def host(shared_world):
    rows = [
        *other_provider_rows(shared_world.dsh),
        *module_rows(shared_world.dsh, Path(__file__).with_name("probe.mjs")),
        {"insert": [{"id": "auto-review", "name": "@deepseek-ai/dsh-experimental-auto-review"}]},
        preset_row("capped-subagent", None, tools=[CAPPED_SUBAGENT]),
    ]
    with WebHost(shared_world.dsh, rows, titles=True) as running:
        yield running


def probe(session, command, argument):
    return json.loads(session.command(f"/{command} {json.dumps(argument)}"))


def side_call(host, provider=PROVIDER_ID, model=MODEL, **options):
    """The visible text of the answer, and how it finished."""
    messages = [{"role": "user", "content": [{"type": "text", "text": "Answer in JSON."}]}]
    request = {"provider": provider, "model": model, "messages": messages, **options}
    chunks = probe(host.session(), "side-call", request)
    return "".join(each["text"] for each in chunks if each["type"] == "text-delta"), chunks[-1]["reason"]


def is_side_call(record):
    return record.is_for("responses") and "tools" not in record.body


def titled_session(host, service, preset="standard"):
    """A session past its first turn and its title, so that the simulator's queue is the test's alone."""
    title = Reply(Reasoning("Far more thought than the cap allows. " * 600), "Sorting the notes")
    service.respond_with(lambda record: title if is_title(record) else "Answer.")
    session = host.session(preset)
    assert session.run("Please help me with some files. " * 100).text == "Answer."
    until_blocking(
        lambda: "Sorting the notes" in [each["title"] for each in Turn(session.events).data("session/title")]
    )
    return session


def test_a_title_appears_and_a_normal_session_leaves_no_failed_attempt(host, shared_world, service):
    set_policy(shared_world.home, timing=True)
    session = titled_session(host, service)
    assert session.compact().data("compaction/summary")
    set_policy(shared_world.home)
    assert until_blocking(lambda: len(codes := timing_codes(shared_world.home)) >= 3 and codes) == ["OK"] * 3


def test_auto_review_allows_a_call(host, service):
    (host.dsh_home.project / "a.txt").write_text("The word is amber.")
    session = titled_session(host, service)
    session.command("/permission auto")
    verdict = Reply(Reasoning("It only reads."), '{"risk":"low","decision":"allow"}')
    service.script(Reply(ToolCall("read", {"file_path": "a.txt"})), verdict, "It is amber.")
    assert session.run("Read a.txt.").text == "It is amber."
    *_, review, after = service.requests("responses")
    assert not review.body.keys() & {"temperature", "tools"}
    assert "The word is amber." in json.dumps(after.body["input"][-1])


def test_plan_mode_keeps_the_cached_prefix(host, service):
    session = titled_session(host, service)
    session.run("Before.")
    for line in ("/plan", "/plan off"):
        session.command(line)
        turn = session.run("After.")
        *_, before, after = service.requests("responses")
        known = len(before.body["input"])
        assert {**after.body, "input": after.body["input"][:known]} == before.body
        assert "developer" in [item.get("role") for item in after.body["input"][known:]]
        assert turn.data("assistant/message")[-1]["usage"]["cacheReadTokens"] > 0


def test_a_side_call_ends_at_its_cap_and_closes_its_connection(host, service):
    service.script(Reply(Reasoning("Not counted. " * 50), Text(["12345", "汉字 and more", Pause()])))
    assert side_call(host, maxTokens=3, temperature=0) == ("12345汉字 ", {"kind": "max-tokens"})
    service.wait_for(lambda: service.requests("responses")[0].disconnected)
    service.script("Exactly 12 B")
    assert side_call(host, maxTokens=3) == ("Exactly 12 B", {"kind": "stop"})


def test_a_title_is_asked_for_again_and_its_pause_is_not_the_tasks(host, shared_world, service):
    refused, gate = [], Gate()

    def refuse_the_first_title(record):
        if is_side_call(record) and not refused:
            refused.append(record)
            return faults.api_error(503, None)
        return None

    service.fail_with(refuse_the_first_title)
    title = Reply(Pause(until=gate), "Sorting the notes")
    step = Reply(Pause(until=(step_gate := Gate())), "Answer.")
    service.respond_with(lambda record: title if is_title(record) else step)
    session = host.session()
    ended = session.send("Please help me with some files. " * 100)
    gate.wait_reached()
    step_gate.wait_reached()
    siwc = Siwc(shared_world.home)
    assert session.rows() == []
    states = until_blocking(
        lambda: [task["state"] for task in siwc.json("tasks") if task["id"] == session.id]
    )
    assert states == ["running"]
    gate.release()
    step_gate.release()
    assert ended().text == "Answer."
    until_blocking(lambda: Turn(session.events).data("session/title")[-1]["title"] == "Sorting the notes")
    assert [record.status for record in service.requests("responses") if is_title(record)] == [503, 200]


def test_a_review_is_sent_again_on_its_sessions_account(host, shared_world, service):
    (host.dsh_home.project / "a.txt").write_text("The word is amber.")
    session = titled_session(host, service)
    session.command("/permission auto")
    own = service.requests("responses")[-1].account
    siwc = Siwc(shared_world.home)
    first = Provider(shared_world.home).read_accounts().active_id
    other = sign_in_blocking(shared_world.home, partial(approve, account="pro"), new=True)
    siwc("accounts", "use", other.id)
    try:
        assert side_call(host)[1] == {"kind": "stop"}
        assert service.requests("responses")[-1].account != own
        service.clear_requests()
        refusals = [faults.api_error(503, None, headers={"Retry-After": "0.01"})] * 2
        service.fail_with(lambda record: refusals.pop() if refusals and is_side_call(record) else None)
        verdict = '{"risk":"low","decision":"allow"}'
        service.script(Reply(ToolCall("read", {"file_path": "a.txt"})), verdict, "It is amber.")
        assert session.run("Read a.txt.").text == "It is amber."
    finally:
        siwc("accounts", "use", first)
    sent = service.requests("responses")
    assert [record.status for record in sent] == [200, 503, 503, 200, 200]
    assert {record.headers["Authorization"] for record in sent} == {sent[0].headers["Authorization"]}
    assert sent[3].account == own
    assert "The word is amber." in json.dumps(sent[-1].body["input"][-1])


def test_a_side_call_keeps_its_last_failure(host, service):
    service.fail("responses", faults.api_error(503, None, headers={"Retry-After": "0.001"}), times=None)
    assert side_call(host, maxTokens=3)[1]["failure"]["code"] == "SERVER"
    assert len(service.requests("responses")) == 1 + 5
    assert side_call(host, maxTokens=3, stop=["."])[1]["failure"]["code"] == "UNSUPPORTED_STOP"


def test_another_providers_side_call_is_untouched(host):
    assert side_call(host, "other", "fine", maxTokens=1) == ("Other answer.", {"kind": "stop"})


def test_another_backends_summary_keeps_its_own_instruction(host, service):
    service.script("{}")
    assert side_call(host, purpose="compaction", maxTokens=9) == ("{}", {"kind": "stop"})
    (record,) = service.requests("responses")
    assert not is_summary(record)
    assert "Answer in JSON." in json.dumps(record.body["input"])


@pytest.mark.parametrize(
    ("controls", "code"),
    [({"maxTokens": 9}, "MAX_TOKENS"), ({"temperature": 0}, "TEMPERATURE"), ({"stop": ["."]}, "STOP")],
)
def test_an_agent_step_with_a_plugins_control_is_refused(host, service, controls, code):
    session = titled_session(host, service)
    service.clear_requests()
    probe(session, "add-controls", controls)
    turn = session.run("Keep this prompt.")
    assert turn.outcome == f"UNSUPPORTED_{code}"
    assert "A DSH plugin adds it" in turn.error["message"]
    assert "Keep this prompt." in json.dumps(turn.data("user/message"))
    assert not service.requests("responses")


def test_a_subagents_cap_is_refused_and_its_row_is_named(host, service):
    session = titled_session(host, service, "capped-subagent")
    service.script(Reply(ToolCall("subagent", {"description": "Look", "prompt": "Look around."})))
    session.run("Delegate.")
    logs = host.dsh_home.path / "sessions"
    until_blocking(
        lambda: any(b"agentOptions.maxTokens" in log.read_bytes() for log in logs.rglob("*.jsonl"))
    )


def test_the_sdks_cap_is_refused_and_named(shared_world, service):
    with SdkHost(shared_world.dsh, max_tokens=500) as sdk:
        turn = sdk.session().run("Hello.")
    assert turn.outcome == "UNSUPPORTED_MAX_TOKENS"
    assert "Remove max_tokens" in turn.error["message"]


def test_dsh_accepts_the_plugin_on_every_later_version(host):
    manifest = json.loads((RESOURCES / "dsh-plugin" / "package.json").read_bytes())
    later = [
        CONTRACT.oldest_dsh,
        "0.2.1-rc.10",
        "0.2.1",
        "0.2.2-rc.5",
        "0.2.3-alpha.1",
        "0.3.0",
        "1.0.0-rc.1",
    ]
    question = {"manifest": manifest, "versions": ["0.1.5", "0.2.1-rc.1", *later]}
    assert probe(host.session(), "accepted-by", question) == later
