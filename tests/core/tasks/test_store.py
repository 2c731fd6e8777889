"""The tasks' file and the journal that writes it, with no DSH."""

import asyncio
import sqlite3
import stat
import subprocess
import sys
import time
from contextlib import aclosing, closing

import pytest
from msgspec.structs import replace

from siwc_desktop.base.errors import SiwcError
from siwc_desktop.core.provider import Provider
from siwc_desktop.core.tasks import database, journal
from siwc_desktop.core.tasks.database import Attempted
from siwc_desktop.core.tasks.task import TaskState, nested
from siwc_desktop.core.usage.entries import Entry, Purpose
from siwc_desktop.core.usage.live import Host
from siwc_desktop.core.usage.periods import DAY
from tests.core.responses.helpers import ask, request
from tests.support.tasks import store_tasks, task


def attempt(task_id, model="gpt-6.1-sol", purpose=Purpose.CHAT, outcome="OK", at=None):
    return Attempted(
        task_id, Entry(at or time.time(), "a", model, "web", purpose, outcome, 1, 2_000_000, 1_000_000, 0)
    )


def ids(tasks):
    return [each.id for each in tasks]


@pytest.fixture
def bridge(signed_in):
    signed_in.announce_host(Host("web"))
    return signed_in


def running(provider, task_id="a", **fields):
    return task(task_id, "running", owner=provider.process.id, **fields)


def test_the_newest_come_with_all_that_is_unsettled_and_with_their_subagents(home):
    store_tasks(
        home,
        task("old", ago=5 * DAY),
        task("old stop", "stopped", ago=4 * DAY, code="ACCESS_DENIED"),
        task("paused", "paused", ago=3 * DAY, code="USAGE_LIMIT_REACHED"),
        task("stop", "stopped", ago=3600, code="ACCESS_DENIED"),
        task("new", ago=100),
        task("second", ago=80, parent="new"),
        task("first", ago=90, parent="new"),
        task("deep", ago=70, parent="first", root="new"),
    )
    tasks = Provider(home).tasks.read(1)
    assert [(depth, each.id) for depth, each in nested(tasks)] == [
        (0, "new"),
        (1, "first"),
        (2, "deep"),
        (1, "second"),
        (0, "stop"),
        (0, "paused"),
    ]
    assert ids(each for each in Provider(home).tasks.read() if each.needs_attention(time.time())) == [
        "stop",
        "paused",
    ]


def test_a_tasks_cost_is_by_model_and_a_refused_summary_counts_once(home):
    summary = attempt("a", purpose=Purpose.COMPACTION)
    refused = summary._replace(entry=summary.entry._replace(outcome="SIWC_SUMMARY_REJECTED"))
    store_tasks(
        home,
        task("a"),
        task("b"),
        attempt("a", "gpt-6-luna"),
        summary,
        refused,
        attempt("b", "unknown"),
        attempt("none"),
    )
    a, b = (Provider(home).tasks.find(name).totals for name in "ab")
    assert (a.requests, a.failed, a.compactions, a.credits, b.credits) == (2, 1, 0, 2.75 + 52.5, None)


def test_it_is_bounded_and_an_expired_title_leaves_the_file(home, monkeypatch):
    monkeypatch.setattr(database, "MAX_TASKS", 3)
    monkeypatch.setattr(database, "MAX_ATTEMPTS", 2)
    database.save(home.tasks_file, [task("expired", ago=31 * DAY, title="CANARY")], time.time() - 2 * DAY)
    assert (b"CANARY" in home.tasks_file.read_bytes(), Provider(home).tasks.read()) == (True, [])
    store_tasks(home, task("kept"))
    assert b"CANARY" not in home.tasks_file.read_bytes()
    store_tasks(home, *(task(f"t{n}", ago=50 - n) for n in range(5)), *[attempt("t4")] * 5)
    board = Provider(home).tasks
    assert ids(board.read()) == ["t4", "t3", "t2"]
    assert (len(board.attempts("t4", 10)), board.find("t4").totals.requests) == (2, 5)
    if sys.platform != "win32":
        assert stat.S_IMODE(home.tasks_file.stat().st_mode) == 0o600


def test_it_is_whole_after_a_kill_in_the_middle_of_a_write(home):
    store_tasks(home, task("before"))
    script = """
import os, pathlib, sys, time
from siwc_desktop.core.tasks.database import save
from tests.support.tasks import task
def changes():
    yield from (task(str(n), title="x" * 200, folder="y" * 4000) for n in range(3000))
    os._exit(9)
save(pathlib.Path(sys.argv[1]), changes(), time.time())
"""
    assert subprocess.run([sys.executable, "-c", script, home.tasks_file]).returncode == 9
    assert home.tasks_file.stat().st_size > 1_000_000
    assert ids(Provider(home).tasks.read()) == ["before"]


@pytest.mark.parametrize("fault", ["damaged", "newer", "locked"])
async def test_a_file_that_takes_no_write_fails_no_request_and_stays(bridge, fault):
    path = bridge.home.tasks_file
    store_tasks(bridge.home, task("before"))
    with closing(sqlite3.connect(path, isolation_level=None)) as other:
        other.execute(
            {"newer": "PRAGMA user_version = 2", "locked": "BEGIN EXCLUSIVE"}.get(fault, "SELECT 1")
        )
        if fault == "damaged":
            path.write_bytes(b"Not a database. " * 100)
        before = path.stat().st_mtime_ns
        bridge.task_journal.note(running(bridge))
        assert await ask(bridge, request(taskId="a"))
        await bridge.task_journal.writer.flush()
        with pytest.raises(SiwcError, match="STORE_"):
            await asyncio.to_thread(Provider(bridge.home).tasks.read)
        assert path.stat().st_mtime_ns == before
    if fault == "locked":
        await bridge.task_journal.writer.flush()
        assert Provider(bridge.home).tasks.find("a").totals.requests == 1
    else:
        assert ids(bridge.tasks.read()) == ["a"]
        await bridge.clear_usage()
        assert Provider(bridge.home).tasks.read() == []


async def test_with_recording_off_nothing_is_written_and_the_bridge_still_knows(bridge):
    await bridge.set_usage_recording(False)
    bridge.task_journal.note(task("a", "stopped", code="USAGE_LIMIT_REACHED"))
    await bridge.task_journal.writer.flush()
    assert not bridge.home.tasks_file.exists()
    (paused,) = bridge.tasks.read(0)
    assert paused.is_paused
    await bridge.tasks.dismiss([paused])
    assert not bridge.tasks.read(0)[0].is_paused


async def test_a_task_that_was_recorded_keeps_a_true_state_with_recording_off(bridge):
    bridge.task_journal.note(running(bridge, title="Known"))
    await bridge.task_journal.writer.flush()
    await bridge.set_usage_recording(False)
    for each in (task("a", title="Secret"), task("b", title="Secret")):
        bridge.task_journal.note(each)
    await bridge.task_journal.writer.flush()
    assert [(each.title, each.state) for each in Provider(bridge.home).tasks.read()] == [("Known", "done")]


def test_a_paused_subagent_is_stopped_once_its_parent_has_gone_on(home):
    store_tasks(home, task("a"), task("child", "paused", parent="a", code="USAGE_LIMIT_REACHED"))
    assert {each.state for each in Provider(home).tasks.read()} == {"done", "stopped"}


async def test_what_another_process_changes_wins_over_the_bridges_copy(bridge):
    bridge.task_journal.note(task("a", "stopped", code="USAGE_LIMIT_REACHED"))
    await bridge.task_journal.writer.flush()
    async with aclosing(Provider(bridge.home)) as window, aclosing(bridge.tasks.follow()) as changes:
        assert (await anext(changes))[0].is_paused
        await window.tasks.dismiss(window.tasks.read())
        assert not (await anext(changes))[0].is_paused


async def test_only_the_end_of_a_long_run_is_notified_and_not_a_round_of_it(bridge, monkeypatch):
    feed, note = bridge.notices(), bridge.task_journal.note
    long = task("long", started_at=time.time() - journal.LONG_RUN_SECONDS - 1, changed_at=time.time())
    monkeypatch.setattr(journal, "_SETTLE_SECONDS", 0)
    for each in (
        task("short"),
        replace(long, id="child", parent="long"),
        long,
        replace(long, state=TaskState.RUNNING),
    ):
        note(each)
    await asyncio.sleep(0.01)
    assert feed.poll() == []
    monkeypatch.setattr(journal, "_SETTLE_SECONDS", 3600)
    note(long)
    await bridge.task_journal.aclose()  # As when a headless DSH exits.
    assert [(notice.title, notice.text) for notice in feed.poll()] == [
        ("A task is done", "Its result is in DSH.")
    ]


async def test_clear_takes_back_the_set_times(signed_in, provider):
    store_tasks(provider.home, task("a", "paused"))
    for at in (time.time() - 1, time.time() + 31 * DAY):
        with pytest.raises(SiwcError, match="That time has passed"):
            await provider.tasks.resume(provider.tasks.read(), at)
    for hours in (1, 2):
        await provider.tasks.resume(provider.tasks.read(), at := time.time() + hours * 3600)
    assert ([each.at for each in provider.orders.read()], provider.tasks.find("a").continue_at) == ([at], at)
    await provider.clear_usage()
    assert provider.orders.read() == ()
