"""The compaction backend and its guard, on one DSH that has a preset for each configuration."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from siwc_desktop.dsh.contract import PROVIDER_ID
from siwc_desktop.simulator import (
    Eof,
    Failed,
    Fault,
    Gate,
    Incomplete,
    Pause,
    Reasoning,
    Reply,
    Text,
    ToolCall,
    faults,
)
from tests.harness.presets import preset_row
from tests.support.hosts import EAGER, MODEL, WebHost, is_summary, other_provider_rows, set_policy

pytestmark = pytest.mark.xdist_group("dsh-summaries")

REQUIRED = "SIWC_COMPACTION_REQUIRED"
LONG = "Old words. " * 5500
MEDIUM = "Recent words. " * 100
SUMMARY = "## Goal\n- A short checkpoint."
OVERFLOW = faults.api_error(400, "context_length_exceeded")


def summaries_by(provider, model):
    return {"summarizationProvider": provider, "summarizationModel": model}


CONFIGS = {
    "plain": None,
    "eager": {"basic": EAGER},
    "manual": {"basic": {"auto": False}},
    "small": {"basic": EAGER, "maxSummaryBytes": 300},
    "hasty": {"basic": EAGER, "summaryTimeoutMs": 150},
    "unreachable": {"basic": {"thresholdRatio": 0.005, "retainTokens": 200, "compactionRetries": 0}},
    "roomless": {"basic": {"headroomTokens": 272_000}},
    "tail-too-long-for-the-model": {"basic": {"headroomTokens": 271_000}},
    "misconfigured": {"basic": {"retainTokens": 250_000}},
    "by-plan": {"basic": {**EAGER, **summaries_by(PROVIDER_ID, "sample-1-text")}},
    "by-other": {"basic": {**EAGER, "maxTokens": 1234, **summaries_by("other", "fine")}},
    "by-refuser": {"basic": {**EAGER, **summaries_by("other", "no-summaries")}},
    "by-policy": {
        "basic": {
            **EAGER,
            **summaries_by("other", "fine"),
            "modelPolicies": [
                {"provider": PROVIDER_ID, "model": MODEL, **summaries_by("", "")},
                {"provider": "other", "model": "no-summaries", **summaries_by(PROVIDER_ID, "sample-1-text")},
            ],
        }
    },
}
INVALID = {
    "summaryTimeoutMs must be": [{"summaryTimeoutMs": value} for value in (0, 1.5, "300", 2**31, None)],
    "maxSummaryBytes must be": [{"maxSummaryBytes": value} for value in (-1, True)],
    "belong under": [{"thresholdRatio": 0.5}],
    "unknown key": [{"basic": {"treshold": 1}}],
}
BROKEN = [(words, config) for words, configs in INVALID.items() for config in configs]


@pytest.fixture(scope="module")
def host(shared_world):
    rows = [
        *other_provider_rows(shared_world.dsh),
        *(preset_row(name, config) for name, config in CONFIGS.items()),
        *(preset_row(f"broken-{number}", config) for number, (_, config) in enumerate(BROKEN)),
    ]
    with WebHost(shared_world.dsh, rows) as running:
        yield running


def summarise_with(service, summary):
    service.respond_with(lambda record: summary if is_summary(record) else "Answer.")


def under_pressure(host, preset, **route):
    """A session whose next prompt starts a compaction."""
    session = host.session(preset, **route)
    # The long prompt alone is the tail that DSH keeps, so nothing can be compacted before the next one.
    assert session.run(LONG[:40_000]).outcome == "completed"
    assert session.run(MEDIUM + LONG[:18_000]).outcome == "completed"
    return session


def sent(service):
    return ["summary" if is_summary(record) else "turn" for record in service.requests("responses")]


def assert_failed_cleanly(turn, words):
    (start,), (end,) = turn.data("compaction/start"), turn.data("compaction/end")
    assert start["compactionId"] == end["compactionId"]
    assert words in end["error"]
    assert not [event for event in turn.events if isinstance(event.get("surfaceOp"), dict)]


def test_a_summary_has_the_same_prefix_tools_and_affinity_and_no_cap(host, service):
    summarise_with(service, Reply(Reasoning("Private thoughts."), SUMMARY))
    turn = under_pressure(host, "eager").run("Go on.")

    *_, before, summary, after = service.requests("responses")
    prefix = summary.body["input"][:-1]
    assert is_summary(summary)
    assert prefix == before.body["input"][: len(prefix)]
    assert summary.body["tools"]
    assert {**summary.body, "input": None} == {**before.body, "input": None}
    assert summary.headers["session_id"] == before.headers["session_id"]

    (record,) = turn.data("compaction/summary")
    assert "maxTokens" not in record
    assert record["summary"] == [{"type": "text", "text": SUMMARY}]
    assert (record["provider"], record["model"], record["usage"]["outputTokens"] > 0) == (
        PROVIDER_ID,
        MODEL,
        True,
    )
    history = json.dumps(after.body["input"])
    assert after.size < before.size - 30_000
    assert ("A short checkpoint." in history, MEDIUM in history, "Private" in history) == (True, True, False)


@pytest.mark.parametrize(
    ("preset", "summary", "words"),
    [
        ("eager", Reply(Text(["Half", Failed()])), "SERVICE_UNAVAILABLE"),
        ("eager", Reply("Half", Incomplete()), "INCOMPLETE"),
        ("eager", Reply(Text(["Half", Eof()])), "STREAM_INTERRUPTED"),
        ("eager", Reply(ToolCall("read", {"file_path": "a.txt"})), "SIWC_SUMMARY_INVALID"),
        ("eager", Reply(SUMMARY, ToolCall("read", {"file_path": "a.txt"})), "SIWC_SUMMARY_INVALID"),
        ("eager", Reply(Reasoning("Only thoughts."), " \n"), "SIWC_SUMMARY_INVALID"),
        ("eager", Reply(Text([LONG])), "not smaller"),
        ("eager", Reply(Text(["x" * 262_145])), "262144 bytes (maxSummaryBytes)"),
        ("eager", Reply(*["x"] * 1025), "1024 blocks"),
        ("small", Reply(Text(["汉" * 101, Pause()])), "300 bytes (maxSummaryBytes)"),
        ("small", Reply(Reasoning("x" * 200), Text("x" * 101, deltas=False)), "300 bytes (maxSummaryBytes)"),
        ("hasty", Reply(Text(["Half", Pause()])), "150 ms (summaryTimeoutMs)"),
    ],
    ids=[
        *("failed", "incomplete", "cut off", "tool only", "text and tool", "blank", "not shrinking"),
        *("oversized", "too many blocks", "bytes, not characters", "reasoning counts", "late"),
    ],
)
def test_a_bad_summary_stops_the_turn_and_loses_nothing(host, service, preset, summary, words):
    summarise_with(service, summary)
    session = under_pressure(host, preset)
    turn = session.run("Keep this prompt.")
    assert_failed_cleanly(turn, words)
    assert turn.outcome == REQUIRED
    assert words in turn.error["message"]
    assert "Keep this prompt." in json.dumps(turn.data("user/message"))
    assert sent(service) == ["turn", "turn", "summary"]
    service.wait_for(lambda: all(each.finished or each.disconnected for each in service.requests()))


def test_a_summary_of_exactly_the_limit_is_kept(host, service):
    summarise_with(service, "汉" * 100)
    assert under_pressure(host, "small").run("Go on.").data("compaction/summary")


def test_a_headers_timeout_names_its_setting(host, shared_world, service):
    session = under_pressure(host, "eager")
    service.fail("responses", Fault(hang=True))
    set_policy(shared_world.home, responseHeadersTimeoutMs=100)
    turn = session.run("Go on.")
    set_policy(shared_world.home)
    assert turn.outcome == REQUIRED
    assert "responseHeadersTimeoutMs" in turn.error["message"]


def test_each_new_prompt_tries_once_more_and_success_lets_it_through(host, service):
    summarise_with(service, Reply(Failed()))
    session = under_pressure(host, "eager")
    assert [session.run(text).outcome for text in ("First try.", "Second try.")] == [REQUIRED] * 2
    summarise_with(service, SUMMARY)
    assert session.run("Third try.").text == "Answer."
    assert sent(service)[2:] == ["summary", "summary", "summary", "turn"]
    history = json.dumps(service.requests("responses")[-1].body["input"])
    assert all(text in history for text in ("First try.", "Second try.", "Third try."))


@pytest.mark.parametrize("preset", ["plain", "manual"])
def test_a_failed_compact_command_blocks_below_the_threshold_until_a_good_one(host, service, preset):
    summarise_with(service, Reply(Failed()))
    session = host.session(preset)
    session.run(LONG)
    assert_failed_cleanly(session.compact(), "SERVICE_UNAVAILABLE")
    assert session.run("Go on.").outcome == REQUIRED
    summarise_with(service, SUMMARY)
    assert session.compact().data("compaction/summary")
    assert session.run("Go on.").text == "Answer."
    assert sent(service) == ["turn", "summary", "summary", "summary", "turn"]


def test_an_overflow_compacts_and_sends_again(host, service):
    summarise_with(service, SUMMARY)
    session = host.session("plain")
    session.run(LONG)
    service.fail("responses", OVERFLOW)
    assert session.run("Go on.").text == "Answer."
    assert sent(service) == ["turn", "turn", "summary", "turn"]


def test_an_overflow_that_cannot_be_compacted_says_why_and_the_next_prompt_recovers(host, service):
    summarise_with(service, Reply(Failed()))
    session = host.session("plain")
    session.run(LONG)
    service.fail("responses", OVERFLOW)
    assert session.run("Go on.").outcome == REQUIRED
    summarise_with(service, SUMMARY)
    assert session.run("The new prompt.").text == "Answer."
    assert sent(service) == ["turn", "turn", "summary", "summary", "turn"]
    assert "The new prompt." in json.dumps(service.requests("responses")[-1].body["input"])


def test_a_checkpoint_that_leaves_the_pressure_too_high_stops_the_turn(host, service):
    summarise_with(service, SUMMARY)
    session = host.session("unreachable")
    session.run(LONG[:4000])
    session.run(LONG[:20_000])
    turn = session.run("Go on.")
    assert [end.get("error") for end in turn.data("compaction/end")] == [None]
    assert turn.outcome == REQUIRED
    assert "still above threshold" in turn.error["message"]


def test_a_configuration_that_can_never_compact_stops_the_turn(host, service):
    session = host.session("misconfigured")
    session.run("One.")
    turn = session.run("Two.")
    assert turn.outcome == REQUIRED
    assert "retainTokens" in turn.error["message"]


@pytest.mark.parametrize(
    ("preset", "model"),
    [("plain", "sample-bare"), ("roomless", MODEL), ("tail-too-long-for-the-model", MODEL)],
)
def test_a_missing_or_small_context_size_blocks_nothing(host, service, preset, model):
    session = host.session(preset, model)
    assert [session.run("Hello.").outcome for _ in range(3)] == ["completed"] * 3


def test_a_cancelled_automatic_summary_leaves_history_intact(host, service):
    summarise_with(service, Reply(Text(["Half", Pause(until=(gate := Gate()))])))
    session = under_pressure(host, "eager")
    ended = session.send("Go on.")
    gate.wait_reached()
    session.cancel()
    assert ended().outcome == "aborted"
    assert_failed_cleanly(ended(), "SIWC_SUMMARY_CANCELLED")
    service.wait_for(lambda: service.requests("responses")[-1].disconnected)


def test_a_cancelled_compact_command_blocks_nothing(host, service):
    summarise_with(service, Reply(Text(["Half", Pause(until=(gate := Gate()))])))
    session = host.session("plain")
    session.run(LONG)
    with ThreadPoolExecutor() as pool:
        command = pool.submit(session.compact)
        gate.wait_reached()
        session.cancel()
        assert_failed_cleanly(command.result(), "SIWC_SUMMARY_CANCELLED")
    assert session.run("Go on.").text == "Answer."
    assert sent(service) == ["turn", "summary", "turn"]


def test_compacting_a_few_words_fails_but_blocks_nothing(host, service):
    summarise_with(service, MEDIUM)
    session = host.session("plain")
    session.run("Hello.")
    assert_failed_cleanly(session.compact(), "not smaller")
    assert session.run("Go on.").text == "Answer."


def test_switching_to_another_provider_gets_past_the_guard(host, service):
    summarise_with(service, Reply(Failed()))
    session = under_pressure(host, "by-plan")
    assert session.run("Go on.").outcome == REQUIRED
    session.select("fine", "other")
    assert session.run("Go on.").text == "Other answer."


def test_another_providers_failed_summary_blocks_nothing(host, service):
    turn = under_pressure(host, "by-refuser").run("Go on.")
    assert_failed_cleanly(turn, "writes no summaries")
    assert turn.outcome == "completed"


def test_a_preset_with_the_stock_backend_is_not_guarded(host, service):
    session = host.session("minimal")
    session.run(LONG)
    assert_failed_cleanly(session.compact(), "UNSUPPORTED_MAX_TOKENS")
    assert session.run("Go on.").outcome == "completed"


@pytest.mark.parametrize(
    ("preset", "conversation", "summariser", "cap"),
    [
        ("eager", ("other", "fine"), ("other", "fine"), 65_536),
        ("by-other", (PROVIDER_ID, MODEL), ("other", "fine"), 1234),
        ("by-plan", ("other", "fine"), (PROVIDER_ID, "sample-1-text"), None),
        ("by-policy", (PROVIDER_ID, MODEL), (PROVIDER_ID, MODEL), None),
        ("by-policy", (PROVIDER_ID, "sample-1-text"), ("other", "fine"), 65_536),
        ("by-policy", ("other", "no-summaries"), (PROVIDER_ID, "sample-1-text"), None),
    ],
)
def test_only_the_finally_resolved_target_loses_its_cap(host, service, preset, conversation, summariser, cap):
    summarise_with(service, SUMMARY)
    provider, model = conversation
    (record,) = (
        under_pressure(host, preset, provider=provider, model=model).run("Go on.").data("compaction/summary")
    )
    assert (record["provider"], record["model"], record.get("maxTokens")) == (*summariser, cap)
    assert record["summary"][0]["text"] == (f"Summary within {cap} tokens." if cap else SUMMARY)


def test_invalid_settings_keep_the_backend_from_loading(host):
    presets = {preset["id"]: preset for preset in host.call("agentPresets/list")["presets"]}
    assert not [name for name in CONFIGS if "broken" in presets[name]]
    for number, (words, _) in enumerate(BROKEN):
        assert words in presets[f"broken-{number}"]["broken"]
