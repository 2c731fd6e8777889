"""What the live file and the ledger cost a turn and an idle bridge, and how quickly a full ledger answers."""

import asyncio
import statistics
import tempfile
import time
from functools import partial
from itertools import islice
from pathlib import Path

from siwc_desktop.core.advice import recent_use
from siwc_desktop.core.home import Home
from siwc_desktop.core.provider import Provider
from siwc_desktop.core.tasks.database import save
from siwc_desktop.core.tasks.splits import TaskSplit
from siwc_desktop.core.usage.live import Host, Stage
from siwc_desktop.core.usage.periods import CHART_DAYS, DAY, Period
from siwc_desktop.core.usage.reports import Split
from siwc_desktop.core.usage.tracker import Ending
from siwc_desktop.core.usage.writer import MAX_ATTEMPTS, append
from siwc_desktop.ui.pages.activity.usage_reading import Selection, read
from tests.benchmarks.measure import MIB, SHORT, Row, interleaved
from tests.support.bridge import BridgeClient, prompt
from tests.support.hosts import MODEL
from tests.support.tasks import task
from tests.support.usage import assorted, task_changes
from tests.support.waiting import until_blocking
from tests.support.world import temporary_world

IDLE_SECONDS = 10
#: The bridge looks for changed settings, orders and tasks twice a second, and must wake for nothing else.
WAKES_A_SECOND = 2


def run():
    with tempfile.TemporaryDirectory() as folder:
        provider = Provider(Home(Path(folder), "http://127.0.0.1:9"))
        yield from full_ledger(provider)
        yield from asyncio.run(turns(provider))
    with temporary_world() as world:
        yield idle_wakes(world.home)


def timed(work, clock=time.perf_counter):
    started = clock()
    work()
    return (clock() - started) * 1000


def full_ledger(provider):
    """The hardest case: all attempts are in the days shown, with every key in each quarter of an hour."""
    ledger, count = provider.open_ledger(), 10_000 if SHORT else MAX_ATTEMPTS
    entries = partial(assorted, count, time.time(), (CHART_DAYS - 1) * DAY)
    append(ledger.path, entries())
    newest, tasks = islice(entries(), count // 2, None), count // 2 // 50
    changes = (
        change
        for number in range(tasks)
        for change in task_changes(f"t{number}", "Title", f"/work/{number % 7}", list(islice(newest, 50)))
    )
    save(provider.home.tasks_file, changes, time.time())
    assert ledger.overview().periods[Period.THIRTY_DAYS].total.requests == count

    def report(period=Period.FIVE_HOURS, split=Split.MODEL, account="a" * 16):
        return ledger.overview(), read(provider, Selection(account, period, split))

    opening, cpu, month, by_task, by_account, by_purpose, advice, tray, today = interleaved(
        lambda: timed(report),
        lambda: timed(report, time.process_time),
        lambda: timed(lambda: report(Period.THIRTY_DAYS)),
        lambda: timed(lambda: report(Period.THIRTY_DAYS, TaskSplit.TASK)),
        lambda: timed(lambda: ledger.by_split(Split.ACCOUNT, 0), time.process_time),
        lambda: timed(lambda: ledger.by_split(Split.PURPOSE, 0), time.process_time),
        lambda: timed(lambda: recent_use(ledger, time.time(), "a" * 16), time.process_time),
        lambda: timed(lambda: ledger.five_hours("a" * 16)),
        lambda: timed(ledger.today),
        runs=5,
    )
    yield Row(f"The usage that the Activity page opens on, {count:,} attempts", opening, under=300)
    yield Row("The same (CPU)", cpu)
    yield Row("One account's 30 days", month)
    yield Row(f"The same by task, {tasks:,} tasks", by_task)
    yield Row("All of them by account, with credits (CPU)", by_account)
    yield Row("The same by purpose (CPU)", by_purpose)
    yield Row("The figures for advice (CPU)", advice)
    yield Row("One account's five hours", tray)
    yield Row("Today's tokens from them", today)
    yield Row("Their file", ledger.path.stat().st_size / MIB, unit="MiB")


async def turns(provider):
    """Every call that an attempt makes to the tracker, and then its write to the full ledger."""

    def turn():
        tracked = tracker.begin(MODEL, None, "session", 1, "session")
        for stage in (Stage.UPLOADING, Stage.WAITING_FOR_REPLY, Stage.STREAMING):
            tracked.enter(stage)
        tracked.end(Ending(None, tokens=(10_000, 9000, 100, 10)))

    tracker, in_turn, afterwards = provider._parts.tracker, [], []
    tracker.serve(Host("web", "0.2.1"))
    provider.task_journal.note(task("session", "running"))
    for _ in range(3 if SHORT else 101):
        in_turn.append(timed(turn) * 1000)
        started = time.process_time()
        await tracker.writer.flush()
        await tracker._cache.flush()
        await provider.task_journal.writer.flush()
        afterwards.append((time.process_time() - started) * 1000)
    await provider.aclose()
    return [
        Row(
            "Status, the ledger and the task, within a turn", statistics.median(in_turn), unit="µs", under=500
        ),
        Row("Their writes after it, on a thread (CPU)", statistics.median(afterwards)),
    ]


def idle_wakes(home):
    def wakes():
        # The process's own count is that of its first thread alone, where the system tells threads apart.
        tasks = Path(f"/proc/{process.pid}/task").glob("*/status")
        counts = [
            int(each.read_text().partition("\nvoluntary_ctxt_switches:")[2].split()[0]) for each in tasks
        ]
        return sum(counts) or process.num_ctx_switches().voluntary

    with BridgeClient(home) as bridge:
        bridge.greet()
        # As under a DSH with an open page.
        bridge.send(type="report", parts={}, orders=["continue"])
        assert bridge.call("card", {"session": {}}).failure is None
        assert bridge.call("stream", prompt("Hello")).failure is None
        until_blocking(lambda: Provider(home).open_ledger().today().requests)
        process = bridge.usage
        time.sleep(1)
        before = wakes()
        time.sleep(IDLE_SECONDS)
        rate = (wakes() - before) / IDLE_SECONDS
    return Row("Wake-ups of the idle bridge", rate, unit="a second", under=WAKES_A_SECOND + 0.5)
