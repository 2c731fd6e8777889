"""Summaries and the guard, with and without the bundle's backend. Each configuration is a preset."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from siwc_desktop.dsh.contract import PROVIDER_ID
from siwc_desktop.simulator import (
    Drop,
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
from tests.support.hosts import (
    EAGER,
    MODEL,
    SdkHost,
    Turn,
    WebHost,
    is_summary,
    other_provider_rows,
    set_policy,
)
from tests.support.waiting import until_blocking

pytestmark = pytest.mark.xdist_group("dsh-summaries")

REQUIRED = "SIWC_COMPACTION_REQUIRED"
LONG = "Old words. " * 5500
MEDIUM = "Recent words. " * 100
SUMMARY = "## Goal\n- A short checkpoint."
BROKEN_OFF = Reply(Text(["Half", Failed("invalid_prompt")]))
BUSY = faults.api_error(503, None, headers={"Retry-After": "0.001"})
OVERFLOW = faults.api_error(400, "context_length_exceeded")


def summaries_by(provider, model):
    return {"summarizationProvider": provider, "summarizationModel": model}


#: DSH's own settings. Each makes a preset with DSH's backend, and `bundled-NAME` with the bundle's.
CONFIGS = {
    "plain": {},
    "eager": EAGER,
    "manual": {"auto": False},
    "capped": {**EAGER, "maxTokens": 5},
    "unreachable": {"thresholdRatio": 0.005, "retainTokens": 200, "compactionRetries": 0},
    "roomless": {"headroomTokens": 272_000},
    "tail-too-long-for-the-model": {"headroomTokens": 271_000},
    "misconfigured": {"retainTokens": 250_000},
    "by-plan": {**EAGER, **summaries_by(PROVIDER_ID, "sample-1-text")},
    "by-other": {**EAGER, "maxTokens": 1234, **summaries_by("other", "fine")},
    "by-refuser": {**EAGER, **summaries_by("other", "no-summaries")},
    "by-policy": {
        **EAGER,
        **summaries_by("other", "fine"),
        "modelPolicies": [
            {"provider": PROVIDER_ID, "model": MODEL, **summaries_by("", "")},
            {"provider": "other", "model": "no-summaries", **summaries_by(PROVIDER_ID, "sample-1-text")},
        ],
    },
}
BUNDLED = {
    **{f"bundled-{name}": {"basic": config} for name, config in CONFIGS.items()},
    "bundled-plain": None,
    "small": {"basic": EAGER, "maxSummaryBytes": 300},
    "hasty": {"basic": EAGER, "summaryTimeoutMs": 900},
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
        *(preset_row(name, config, bundled=True) for name, config in BUNDLED.items()),
        *(preset_row(f"broken-{number}", config, bundled=True) for number, (_, config) in enumerate(BROKEN)),
    ]
    with WebHost(shared_world.dsh, rows) as running:
        yield running


def summarise_with(service, summary):
    service.respond_with(lambda record: summary if is_summary(record) else "Answer.")


def under_pressure(host, preset, **choice):
    """A session whose next prompt starts a compaction."""
    session = host.session(preset, **choice)
    # The long prompt alone is the tail that DSH keeps, so nothing can be compacted before the next one.
    assert session.run(LONG[:40_000]).outcome == "completed"
    assert session.run(MEDIUM + LONG[:18_000]).outcome == "completed"
    return session


def sent(service):
    return ["summary" if is_summary(record) else "turn" for record in service.requests("responses")]


def assert_failed_cleanly(turn, words):
    (error,) = turn.summaries
    assert words in error
    assert len(turn.data("compaction/start")) == len(turn.data("compaction/end"))
    assert not [event for event in turn.events if isinstance(event.get("surfaceOp"), dict)]


@pytest.mark.parametrize(("preset", "recorded_cap"), [("eager", 65_536), ("bundled-eager", None)])
def test_a_summary_has_the_same_prefix_tools_affinity_and_effort(host, service, preset, recorded_cap):
    summarise_with(service, Reply(Reasoning("Private thoughts."), SUMMARY))
    turn = under_pressure(host, preset, reasoningEffort="high").run("Go on.")

    *_, before, summary, after = service.requests("responses")
    prefix = summary.body["input"][:-1]
    assert is_summary(summary)
    assert prefix == before.body["input"][: len(prefix)]
    assert summary.body["tools"]
    assert {**summary.body, "input": None} == {**before.body, "input": None}
    assert summary.headers["session_id"] == before.headers["session_id"]

    (record,) = turn.data("compaction/summary")
    assert (record.get("maxTokens"), summary.body["reasoning"]["effort"]) == (recorded_cap, "high")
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
        ("eager", BROKEN_OFF, "CONTENT_REFUSED"),
        ("eager", Reply("Half", Incomplete()), "cut off at its token limit"),
        ("eager", Reply(Reasoning("Only thoughts."), " \n"), "SIWC_SUMMARY_INVALID"),
        ("eager", Reply(Text([LONG])), "not smaller"),
        ("eager", Reply(Text(["x" * 262_145])), "262144 bytes (maxSummaryBytes)"),
        ("eager", Reply(*["x"] * 1025), "1024 blocks"),
        ("capped", Reply(Text(["x" * 21, Pause()])), "cut off at its token limit"),
        ("small", Reply(Text(["汉" * 101, Pause()])), "300 bytes (maxSummaryBytes)"),
        ("small", Reply(Reasoning("x" * 200), Text("x" * 101, deltas=False)), "300 bytes (maxSummaryBytes)"),
        ("hasty", Reply(Text(["Half", Pause()])), "900 ms (summaryTimeoutMs)"),
    ],
    ids=[
        *("failed", "incomplete", "blank", "not shrinking"),
        *("oversized", "too many blocks", "capped", "bytes, not characters", "reasoning counts", "late"),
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


@pytest.mark.parametrize("text", [[], ["I will look first."]])
def test_a_summary_that_calls_a_tool_is_asked_for_once_more_with_calls_forbidden(host, service, text):
    summarise_with(service, SUMMARY)
    session = under_pressure(host, "eager")
    service.script(Reply(*text, ToolCall("read", {"file_path": "a.txt"})))
    turn = session.run("Go on.")
    *_, first, second, step = service.requests("responses")
    assert [each.body.get("tool_choice") for each in (first, second, step)] == [None, "none", None]
    assert turn.data("compaction/summary")[0]["summary"][0]["text"] == SUMMARY


def test_a_summary_of_exactly_the_limit_is_kept(host, service):
    summarise_with(service, "汉" * 100)
    assert under_pressure(host, "small").run("Go on.").data("compaction/summary")


def test_a_headers_timeout_names_its_setting(host, shared_world, service):
    session = under_pressure(host, "eager")
    with policy_in_force(host, shared_world.home, service, maxRetries=0):
        service.fail("responses", Fault(hang=True))
        set_policy(shared_world.home, responseHeadersTimeoutMs=100, maxRetries=0, maxSummaryBytes=10)
        turn = session.run("Go on.")
    assert turn.outcome == REQUIRED
    assert "responseHeadersTimeoutMs" in turn.error["message"]


def test_each_new_prompt_tries_once_more_and_success_lets_it_through(host, service):
    summarise_with(service, BROKEN_OFF)
    session = under_pressure(host, "eager")
    assert [session.run(text).outcome for text in ("First try.", "Second try.")] == [REQUIRED] * 2
    summarise_with(service, SUMMARY)
    assert session.run("Third try.").text == "Answer."
    assert sent(service)[2:] == ["summary", "summary", "summary", "turn"]
    history = json.dumps(service.requests("responses")[-1].body["input"])
    assert all(text in history for text in ("First try.", "Second try.", "Third try."))


@pytest.mark.parametrize("preset", ["plain", "manual", "bundled-plain"])
def test_a_failed_compact_command_blocks_nothing_below_the_threshold(host, service, preset):
    summarise_with(service, BROKEN_OFF)
    session = host.session(preset)
    session.run(LONG)
    assert_failed_cleanly(session.compact(), "CONTENT_REFUSED")
    assert session.run("Go on.").text == "Answer."
    assert sent(service) == ["turn", "summary", "turn"]


@pytest.mark.parametrize("preset", ["plain", "bundled-plain"])
def test_a_second_compact_command_that_cannot_shrink_blocks_nothing(host, service, preset):
    summarise_with(service, LONG[:6000])
    session = host.session(preset)
    session.run(LONG)
    assert session.compact().data("compaction/summary")
    assert_failed_cleanly(session.compact(), "not smaller")
    assert session.run("Go on.").text == "Answer."


def by_pressure(session, service):
    # The threshold is about 826 kB, and DSH keeps the last 174 kB.
    session.run(LONG * 11)
    session.run(MEDIUM * 150)
    return session.run("Go on.")


def by_overflow(session, service):
    session.run(LONG)
    service.fail("responses", OVERFLOW)
    return session.run("Go on.")


def by_command(session, service):
    session.run(LONG)
    turn = session.compact()
    session.run("Go on.")
    return turn


def assert_compacts(session, service, trigger):
    service.clear_requests()
    summarise_with(service, SUMMARY)
    turn = trigger(session, service)
    assert [end.get("error") for end in turn.data("compaction/end")] == [None], trigger
    assert sent(service)[-2:] == ["summary", "turn"]
    history = json.dumps(service.requests("responses")[-1].body["input"])
    assert ("A short checkpoint." in history, "Old words." in history) == (True, False)


@pytest.mark.parametrize("preset", ["standard", "ptc", "minimal", "cordis", "plain"])
def test_every_preset_compacts_with_no_bundle(host, service, preset):
    for trigger in (by_pressure, by_overflow, by_command):
        assert_compacts(host.session(preset), service, trigger)


def test_the_sdk_profile_compacts_with_no_bundle(shared_world, service):
    with SdkHost(shared_world.dsh) as sdk:
        # The SDK has no way to send /compact.
        for trigger in (by_pressure, by_overflow):
            assert_compacts(sdk.session(), service, trigger)


def compact_error(host, preset):
    session = host.session(preset)
    session.run(LONG[:9000])
    return session.compact().data("compaction/end")[0].get("error", "")


@contextmanager
def policy_in_force(host, home, service, **values):
    """Until DSH has the new state, a summary of 30 bytes is accepted. After it is withdrawn, too."""
    summarise_with(service, SUMMARY)
    set_policy(home, maxSummaryBytes=10, **values)
    try:
        until_blocking(lambda: compact_error(host, "plain"))
        yield
    finally:
        set_policy(home)
        service.clear_faults()
        summarise_with(service, SUMMARY)
        until_blocking(lambda: not compact_error(host, "plain"))


def test_the_apps_byte_limit_reaches_a_running_dsh_and_a_bundles_own_wins(host, shared_world, service):
    with policy_in_force(host, shared_world.home, service):
        assert "10 bytes (maxSummaryBytes)" in compact_error(host, "plain")
        assert "10 bytes (maxSummaryBytes)" in compact_error(host, "bundled-plain")
        assert compact_error(host, "small") == ""


def test_the_apps_deadline_reaches_a_running_dsh_and_a_bundles_own_wins(host, shared_world, service):
    with policy_in_force(host, shared_world.home, service, summaryTimeoutMs=120):
        summarise_with(service, Reply(Text(["Half", Pause()])))
        assert "120 ms (summaryTimeoutMs)" in compact_error(host, "plain")
        assert "900 ms (summaryTimeoutMs)" in compact_error(host, "hasty")


def test_the_bundle_keeps_no_cap(host, service):
    summarise_with(service, SUMMARY)
    assert under_pressure(host, "bundled-capped").run("Go on.").data("compaction/summary")


@pytest.mark.parametrize(
    "fault",
    [Fault(drop=True), BUSY, faults.api_error(400, "invalid_encrypted_content")],
    ids=["dead connection", "busy", "refused replay"],
)
def test_a_summary_that_was_not_processed_is_sent_again(host, service, fault):
    service.respond_with(lambda record: SUMMARY if is_summary(record) else Reply(Reasoning("Hm."), "Answer."))
    session = under_pressure(host, "eager")
    service.fail("responses", fault)
    assert session.run("Go on.").text == "Answer."
    assert sent(service)[2:] == ["summary", "summary", "turn"]


@pytest.mark.parametrize("ending", [Failed(), Eof(), Drop()], ids=["failed", "ended early", "cut off"])
def test_a_summary_that_breaks_off_is_sent_again_and_only_the_whole_one_is_kept(host, service, ending):
    summarise_with(service, SUMMARY)
    session = under_pressure(host, "eager")
    service.script(Reply(Text(["Half", ending])))
    turn = session.run("Go on.")
    assert (turn.text, sent(service)[2:]) == ("Answer.", ["summary", "summary", "turn"])
    (record,) = turn.data("compaction/summary")
    assert record["summary"] == [{"type": "text", "text": SUMMARY}]


def test_with_no_retry_left_a_summary_that_breaks_off_loses_nothing(host, shared_world, service):
    endings = {"SERVICE_UNAVAILABLE": Failed(), "STREAM_INTERRUPTED": Eof()}
    cases = [(under_pressure(host, "eager"), words, ending) for words, ending in endings.items()]
    with policy_in_force(host, shared_world.home, service, maxRetries=0):
        for session, words, ending in cases:
            summarise_with(service, Reply(Text(["Half", ending])))
            turn = session.run("Keep this prompt.")
            assert_failed_cleanly(turn, words)
            assert turn.outcome == REQUIRED
            assert "Keep this prompt." in json.dumps(turn.data("user/message"))


@pytest.mark.parametrize(
    ("policy", "fault", "attempts", "words"),
    [
        ({"outageWaitMs": 0}, BUSY, 6, "SERVICE_UNAVAILABLE"),
        ({}, faults.usage_limit(), 1, "USAGE_LIMIT_REACHED"),
        ({}, faults.api_error(503, None, headers={"Retry-After": "3600"}), 1, "Try again in 60 min"),
    ],
    ids=["retries", "usage limit", "long wait"],
)
def test_sending_again_has_its_bounds(host, shared_world, service, policy, fault, attempts, words):
    session = under_pressure(host, "eager")
    with policy_in_force(host, shared_world.home, service, **policy):
        service.clear_requests()
        service.fail("responses", fault, times=None)
        assert_failed_cleanly(session.run("Go on."), words)
        assert sent(service) == ["summary"] * attempts


def test_a_step_waits_for_a_retry_after_of_a_minute(host, service):
    session = host.session("plain")
    service.fail("responses", faults.api_error(429, "rate_limit_exceeded", headers={"Retry-After": "60"}))
    ended = session.send("Hello.")
    (retry,) = until_blocking(lambda: Turn(session.events).data("llm/retry"))
    session.cancel()
    assert (retry["delayMs"], ended().outcome) == (60_000, "aborted")


def test_an_overflow_that_cannot_be_compacted_says_why_and_the_next_prompt_recovers(host, service):
    summarise_with(service, BROKEN_OFF)
    session = host.session("plain")
    session.run(LONG)
    service.fail("responses", OVERFLOW)
    turn = session.run("Go on.")
    assert (turn.outcome, "CONTENT_REFUSED" in turn.error["message"]) == (REQUIRED, True)
    summarise_with(service, SUMMARY)
    service.fail("responses", OVERFLOW)
    assert session.run("The new prompt.").text == "Answer."
    assert sent(service) == ["turn", "turn", "summary", "turn", "summary", "turn"]
    assert "The new prompt." in json.dumps(service.requests("responses")[-1].body["input"])


def test_a_threshold_that_no_summary_can_reach_stops_nothing_and_pays_for_none_twice(host, service):
    summarise_with(service, SUMMARY)
    session = host.session("bundled-unreachable")
    turns = [session.run(text) for text in (LONG[:20_000], LONG[:4000], *["Go on."] * 5)]
    assert {turn.outcome for turn in turns} == {"completed"}
    assert sent(service).count("summary") == 1


@pytest.mark.parametrize(
    ("preset", "model"),
    [
        ("plain", "sample-bare"),
        *((each, MODEL) for each in ("roomless", "misconfigured", "tail-too-long-for-the-model")),
    ],
)
def test_a_missing_or_small_context_size_blocks_nothing(host, service, preset, model):
    session = host.session(f"bundled-{preset}", model)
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


def test_pressure_under_the_previous_model_does_not_stop_the_new_one(host, service):
    summarise_with(service, BROKEN_OFF)
    session = under_pressure(host, "eager")
    session.select("sample-1-text")
    turn = session.run("Go on.")
    assert (turn.summaries, turn.text) == ([], "Answer.")


def test_an_overflow_that_pruning_cures_goes_on_though_its_summary_failed(host, service):
    (host.dsh_home.project / "big.txt").write_text("A line of a large file.\n" * 800)
    summarise_with(service, BROKEN_OFF)
    service.script(Reply(ToolCall("read", {"file_path": "big.txt"})))
    session = host.session("standard")
    session.run("Read big.txt.")
    service.fail("responses", OVERFLOW)
    assert session.run("Go on.").text == "Answer."
    assert sent(service)[2:] == ["turn", "summary", "turn"]


def test_switching_to_another_provider_gets_past_the_guard(host, service):
    summarise_with(service, BROKEN_OFF)
    session = under_pressure(host, "by-plan")
    assert session.run("Go on.").outcome == REQUIRED
    session.select("fine", "other")
    assert session.run("Go on.").text == "Other answer."


@pytest.mark.parametrize("preset", ["by-refuser", "bundled-by-refuser"])
def test_another_providers_failed_summary_blocks_nothing(host, service, preset):
    turn = under_pressure(host, preset).run("Go on.")
    assert all("writes no summaries" in error for error in turn.summaries)
    assert turn.summaries
    assert turn.outcome == "completed"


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
        under_pressure(host, f"bundled-{preset}", provider=provider, model=model)
        .run("Go on.")
        .data("compaction/summary")
    )
    assert (record["provider"], record["model"], record.get("maxTokens")) == (*summariser, cap)
    assert record["summary"][0]["text"] == (f"Summary within {cap} tokens." if cap else SUMMARY)


def test_invalid_settings_keep_the_backend_from_loading(host):
    presets = {preset["id"]: preset for preset in host.call("agentPresets/list")["presets"]}
    assert not [name for name in (*CONFIGS, *BUNDLED) if "broken" in presets[name]]
    for number, (words, _) in enumerate(BROKEN):
        assert words in presets[f"broken-{number}"]["broken"]
