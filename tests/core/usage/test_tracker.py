import asyncio
import sqlite3
import threading
from contextlib import closing, suppress

import pytest

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.core.provider import Provider
from siwc_desktop.core.responses.search.query import Query
from siwc_desktop.core.settings import TransportMode
from siwc_desktop.core.usage.entries import Purpose
from siwc_desktop.core.usage.live import RETRY_GRACE_SECONDS, Host, Stage, running
from siwc_desktop.core.usage.notices import NoticeKind
from siwc_desktop.core.usage.periods import Period
from siwc_desktop.core.usage.reports import Split, Totals
from siwc_desktop.core.usage.tracker import Tracked
from siwc_desktop.simulator import Event, Gate, Pause, Reply, Text, Usage, faults
from tests.core.responses.helpers import MODEL, ask, failure, request, user
from tests.support.waiting import until

SENT = [Stage.PREPARING, Stage.UPLOADING, Stage.WAITING_FOR_REPLY]
STEP = request(sessionId="s")


@pytest.fixture
async def bridge(signed_in):
    signed_in._parts.tracker.serve(Host("web"))
    return signed_in


async def overview(provider):
    await provider._parts.tracker.writer.flush()
    return await provider.usage_overview()


async def total(provider):
    return (await overview(provider)).periods[Period.FIVE_HOURS].total


def shown(provider):
    return [each for process in provider.running() for each in process.requests]


def overloaded(simulator, times=1, **options):
    simulator.fail("responses", faults.api_error(503, None, **options), times=times)


@pytest.mark.parametrize("transport", TransportMode)
async def test_each_stage_shows_and_each_send_counts(bridge, simulator, monkeypatch, transport):
    async def stages():
        seen[:] = [Stage.PREPARING]
        with suppress(SiwcError):
            await ask(bridge, STEP)
        return seen

    def enter(tracked, stage, enter=Tracked.enter):
        enter(tracked, stage)
        seen.extend(each.stage for each in shown(bridge) if each.stage is not seen[-1])

    seen = []
    monkeypatch.setattr(Tracked, "enter", enter)
    await bridge.set_transport(transport)
    simulator.script(Reply("Hi", usage=Usage(30, 7, 10)), Reply("Hi", usage=Usage(4, 1, 0)))
    assert await stages() == [*SENT, Stage.STREAMING]
    simulator.fail("responses", faults.api_error(401, "token_expired"))
    assert await stages() == [*SENT, *SENT, Stage.STREAMING]
    response = {"status": "failed", "usage": {"input_tokens": 5, "output_tokens": 2}}
    simulator.script(Reply(Event({"type": "response.failed", "response": response})))
    await stages()
    simulator.fail("responses", faults.usage_limit())
    assert await stages() == SENT
    assert shown(bridge) == []
    assert await total(bridge) == Totals(5, 2, 0, 39, 10, 10)


async def test_a_retry_keeps_its_row_through_the_pause_and_counts_its_attempts(bridge, simulator):
    overloaded(simulator)
    await failure(bridge, STEP)
    bridge._parts.tracker.retry_in("s", Purpose.CHAT, 30)
    (first,) = shown(bridge)
    assert (first.stage, first.attempt, first.last_failure) == ("waiting-to-retry", 1, "SERVICE_UNAVAILABLE")
    assert first.retry_at - first.stage_at == pytest.approx(30)
    (later,) = running(bridge.home.running_folder, first.retry_at + RETRY_GRACE_SECONDS + 1)
    assert later.requests == ()
    (set_back,) = running(bridge.home.running_folder, first.stage_at - 3600)
    assert set_back.requests == ()

    overloaded(simulator, times=2)
    await failure(bridge, STEP)
    bridge._parts.tracker.retry_in("s", Purpose.CHAT, 1)
    (second,) = shown(bridge)
    assert (second.id, second.started_at, second.attempt) == (first.id, first.started_at, 2)
    assert second.retry_at - second.stage_at == pytest.approx(1)
    await failure(bridge, STEP)
    assert shown(bridge) == []


async def test_no_retry_is_shown_that_dsh_will_not_make(bridge, simulator):
    overloaded(simulator, headers={"Retry-After": "61"})
    await failure(bridge, STEP)
    overloaded(simulator, times=3)
    await failure(bridge, request(sessionId="s", purpose="session-title"))
    assert shown(bridge) == []
    for step in (STEP, request(user("Hi"), user("Something else"), sessionId="s")):
        await failure(bridge, step)
        bridge._parts.tracker.retry_in("s", Purpose.CHAT, 30)
    assert [each.attempt for each in shown(bridge)] == [1]
    bridge._parts.tracker.retry_in("s", Purpose.CHAT, None)
    bridge._parts.tracker.retry_in("another", Purpose.CHAT, 30)
    assert shown(bridge) == []


async def test_a_cancel_is_no_failure_and_a_refusal_before_sending_is_no_request(bridge, simulator):
    simulator.script(Reply(Text(["Hel", Pause(until=Gate())])))
    task = asyncio.create_task(ask(bridge, STEP))
    await until(lambda: [each.stage for each in shown(bridge)] == [Stage.STREAMING])
    task.cancel()
    await asyncio.wait([task])
    assert (await total(bridge), (await overview(bridge)).failures) == (Totals(requests=1), ())

    await bridge.sign_out(bridge.read_accounts().active_id)
    for _ in range(2):
        await failure(bridge, STEP)
    (found,) = (await overview(bridge)).failures
    assert (found.code, found.count, found.model, found.profile) == ("SIGN_IN_REQUIRED", 2, MODEL, "web")
    assert "siwc login" in found.error.next_step
    assert await total(bridge) == Totals(requests=1, failed=2)


async def test_purposes_and_a_removed_account(signed_in):
    await ask(signed_in, request(sessionId="s", purpose="compaction"))
    assert signed_in.running() == []
    signed_in._parts.tracker.serve(Host())
    for purpose in (None, "compaction", "session-title", "web-search", "a plugin's own words"):
        await ask(signed_in, request(sessionId="s", purpose=purpose))
    await ask(signed_in)
    account = signed_in.read_accounts().active
    await signed_in.remove_account(account.id)

    found = await total(signed_in)
    splits = {split: signed_in.open_ledger().by_split(split, 0) for split in Split}
    requests = {split: {each.label: each.totals.requests for each in splits[split]} for split in Split}
    once = dict.fromkeys(("Test request", "Chat", "Compaction", "Session title", "Web search"), 1)
    assert requests[Split.PURPOSE] == {**once, "Other calls": 2}
    assert requests[Split.PROFILE] == {"SIWC Desktop": 1, "Unknown profile": 6}
    assert requests[Split.ACCOUNT] == {f"Removed account ({account.id[:6]})": 7}
    assert found.compactions == 1
    stored = signed_in.home.usage_file.read_bytes()
    assert not [text for text in ("own words", account.email, account.label) if text.encode() in stored]
    assert not signed_in.home._replace(sandbox_url=None).usage_file.exists()


async def test_with_the_ledger_off_nothing_is_saved_and_each_notice_still_comes_once(bridge, simulator):
    def news():
        return [(notice.kind, notice.error.code) for notice in feed.poll()]

    await bridge.set_usage_recording(False)
    feed, summary = bridge.notices(), request(sessionId="s", purpose="compaction")
    overloaded(simulator, times=2)
    await failure(bridge, summary)
    assert news() == []
    await failure(bridge, summary)
    bridge._parts.tracker.summary_failed("s", MODEL, Code.SERVICE_UNAVAILABLE)
    assert news() == [(NoticeKind.COMPACTION_FAILED, "SERVICE_UNAVAILABLE")]
    simulator.fail("responses", faults.usage_limit(), times=2)
    for expected in ([(NoticeKind.LIMIT_REACHED, "USAGE_LIMIT_REACHED")], []):
        await failure(bridge, STEP)
        assert news() == expected
    await bridge._parts.accounts.update(lambda stored: stored.with_grant_ended(stored.active_id))
    assert (news(), news()) == ([(NoticeKind.SIGN_IN_ENDED, "SIGN_IN_REQUIRED")], [])
    assert bridge.notices().poll() == []
    assert (await overview(bridge)).empty
    assert not bridge.home.usage_file.exists()

    await bridge.set_usage_recording(True)
    assert bridge.read_settings().record_usage


async def test_a_ledger_that_takes_no_write_holds_up_no_request_and_is_caught_up(bridge, monkeypatch):
    monkeypatch.setattr("siwc_desktop.core.usage.database.BUSY_SECONDS", 60)
    await ask(bridge, STEP)
    await overview(bridge)
    with closing(sqlite3.connect(bridge.home.usage_file)) as other:
        other.execute("BEGIN EXCLUSIVE")
        await ask(bridge, STEP)
        await until(lambda: any(thread.name == "usage" for thread in threading.enumerate()))
        await ask(bridge, STEP)
    await until(lambda: bridge.open_ledger().by_split(Split.MODEL, 0)[0].totals.requests == 3)

    whole = bridge.home.usage_file.read_bytes()
    bridge.home.usage_file.write_bytes(b"damaged" * 100)
    await ask(bridge, STEP)
    with pytest.raises(SiwcError, match="siwc usage clear"):
        await overview(bridge)
    bridge.home.usage_file.write_bytes(whole)
    assert (await total(bridge)).requests == 4


async def test_a_request_goes_through_where_neither_file_can_be_made(signed_in):
    signed_in.home.running_folder.touch()
    signed_in.home.usage_file.parent.touch()
    assert await ask(signed_in)
    assert signed_in.running() == []
    assert (await overview(signed_in)).problem.code == "STORE_UNWRITABLE"


async def test_each_search_shows_its_own_pause_until_it_ends(bridge, simulator):
    def pauses():
        return sorted(each.attempt for each in shown(bridge) if each.stage is Stage.WAITING_TO_RETRY)

    overloaded(simulator, headers={"Retry-After": "0.001"})
    overloaded(simulator, times=2, headers={"Retry-After": "20"})
    searches = []
    for expected in ([2], [1, 2]):
        searches.append(asyncio.create_task(bridge.search(Query("cats"))))
        await until(lambda expected=expected: pauses() == expected)
    for left, task in zip(([1], []), searches, strict=True):
        task.cancel()
        await asyncio.wait([task])
        assert pauses() == left

    overloaded(simulator, headers={"Retry-After": "45"})  # Too late for a search.
    with pytest.raises(SiwcError):
        await bridge.search(Query("cats"))
    assert shown(bridge) == []


async def test_a_search_that_finds_no_model_is_a_failure(bridge):
    await bridge.sign_out(bridge.read_accounts().active_id)
    with pytest.raises(SiwcError):
        await bridge.search(Query("cats"))
    (found,) = (await overview(bridge)).failures
    assert (found.code, found.purpose, found.count) == ("SIGN_IN_REQUIRED", "web-search", 1)
    assert bridge.open_ledger().by_split(Split.MODEL, 0) == (("", "Unknown model", Totals(failed=1)),)


async def test_a_reply_that_began_before_the_limit_does_not_end_the_limit(bridge, simulator):
    simulator.script(Reply(Text(["Hel", Pause(until=(gate := Gate())), "lo"])))
    earlier = asyncio.create_task(ask(bridge, STEP))
    await until(gate.reached.is_set)
    simulator.fail("responses", faults.usage_limit())
    await failure(bridge, request(sessionId="another"))
    gate.release()
    await earlier
    assert bridge.read_accounts().active.limit_reached_at
    await ask(bridge, STEP)
    assert bridge.read_accounts().active.limit_reached_at is None


async def test_a_clear_in_another_process_also_drops_what_was_not_saved_yet(bridge):
    bridge.home.usage_file.parent.mkdir()
    bridge.home.usage_file.write_bytes(b"damaged" * 100)
    await ask(bridge, STEP)
    await bridge._parts.tracker.writer.flush()
    await Provider(bridge.home).clear_usage()
    await ask(bridge, STEP)
    assert (await total(bridge)).requests == 1


async def test_a_refused_summary_is_no_compaction_and_its_notice_outlives_the_bridge(bridge, simulator):
    feed, summary = bridge.notices(), request(sessionId="s", purpose="compaction")
    simulator.script(*(Reply("Summary", usage=Usage(tokens, 1, 0)) for tokens in (10, 20)))
    for _ in range(2):
        await ask(bridge, summary)
    assert (await total(bridge)).compactions == 2
    bridge._parts.tracker.summary_failed("s", MODEL, Code.SIWC_SUMMARY_INVALID)
    assert await total(bridge) == Totals(2, 1, 1, 30, 0, 2)

    overloaded(simulator, headers={"Retry-After": "30"})
    await failure(bridge, summary)
    bridge._parts.tracker.summary_failed("s", MODEL, Code.SERVICE_UNAVAILABLE)
    assert await total(bridge) == Totals(3, 2, 1, 30, 0, 2)
    bridge._parts.tracker.summary_failed("s", MODEL, Code.SIWC_SUMMARY_TIMEOUT)
    assert (shown(bridge), await total(bridge)) == ([], Totals(3, 3, 1, 30, 0, 2))
    await bridge._parts.tracker.aclose()
    assert [notice.code for notice in feed.poll()] == ["SIWC_SUMMARY_TIMEOUT"]
    assert feed.poll() == bridge.notices().poll() == []


async def test_a_summary_that_fails_before_it_is_sent_leaves_the_last_one_as_it_was(bridge, simulator):
    simulator.script(Reply("Summary", usage=Usage(10, 1, 0)))
    await ask(bridge, request(sessionId="s", purpose="compaction"))
    bridge.note_retry("s", Purpose.COMPACTION, 30)
    assert shown(bridge) == []
    for failures in (1, 2):
        bridge.note_summary_failure("s", MODEL, Code.IMAGE_UNAVAILABLE, final=True)
        assert await total(bridge) == Totals(1, failures, 1, 10, 0, 1)
