import asyncio
import json
import subprocess
import sys
import threading

import msgspec
import pytest

from siwc_desktop.base.locks import locked
from siwc_desktop.core.timing.record import AttemptTimer
from siwc_desktop.core.timing.summary import summarize
from siwc_desktop.core.timing.writer import FILES_KEPT, TimingLog, record_files
from tests.support.timing import POLICY, completed, store
from tests.support.waiting import until

WRITER = """
import asyncio, pathlib, sys
from siwc_desktop.core.policy.declarations import Policy
from siwc_desktop.core.timing.writer import TimingLog
from siwc_desktop.core.timing.record import AttemptTimer

async def main():
    log = TimingLog(pathlib.Path(sys.argv[1]), file_bytes=20_000)
    input()
    for _ in range(60):
        log.write(AttemptTimer(Policy()).finish(sys.argv[2]))
        await log.aclose()

asyncio.run(main())
"""
FULL_DISK = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))\n"


def run_writers(folder, codes, prelude=""):
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
    writers = [
        subprocess.Popen([sys.executable, "-c", prelude + WRITER, folder, code], **pipes) for code in codes
    ]
    for writer in writers:
        writer.stdin.write(b"\n")
        writer.stdin.flush()
    assert [(writer.communicate()[1], writer.returncode) for writer in writers] == [(b"", 0)] * len(codes)


def test_a_record_holds_the_allowlist_and_nothing_else():
    timer = AttemptTimer(POLICY)
    timer.request_built(1234)
    for mark in (timer.headers, timer.first_event, timer.first_content, timer.headers):
        mark()
    timer.usage(input_tokens=10, cached_tokens=8, output_tokens=3, reasoning_tokens=1)
    record = json.loads(msgspec.json.encode(timer.finish()))
    stages = record.pop("stagesMs")
    assert list(stages) == ["requestBuilt", "headers", "firstEvent", "firstContent", "end"]
    assert list(stages.values()) == sorted(stages.values())
    assert record.pop("attemptId") != timer.finish().attempt_id
    assert record.pop("startedAt") > 0
    assert record == {
        "event": "SIWC_TIMING",
        "version": 1,
        "requestBytes": 1234,
        "usage": {"inputTokens": 10, "cachedTokens": 8, "outputTokens": 3, "reasoningTokens": 1},
        "policy": msgspec.to_builtins(POLICY.recorded()),
        "code": "OK",
    }


@pytest.mark.parametrize("code", ["the server said canary", "OK\n", "", "A" * 65])
def test_only_a_code_is_kept_as_a_code(code):
    assert AttemptTimer(POLICY).finish(code).code == "UNKNOWN"


def test_processes_share_rotating_files_and_lose_nothing(tmp_path):
    run_writers(tmp_path, "ABC")
    summary = summarize(tmp_path)
    assert (summary.outcomes, summary.skipped) == ({"A": 60, "B": 60, "C": 60}, 0)
    assert len(record_files(tmp_path)) > 1


async def test_the_files_are_bounded_and_the_newest_records_survive(tmp_path):
    log = TimingLog(tmp_path, file_bytes=1200)
    for size in range(40):
        log.write(completed(size=size))
        await log.aclose()
    files = record_files(tmp_path)
    assert len(files) == FILES_KEPT
    assert max(path.stat().st_size for path in files) <= 1200
    assert [record.request_bytes for record in summarize(tmp_path).recent] == list(range(39, 23, -1))
    assert sys.platform == "win32" or {path.stat().st_mode & 0o777 for path in files} == {0o600}


@pytest.mark.skipif(sys.platform == "win32", reason="needs a file size limit")
async def test_a_full_disk_is_silent_and_costs_only_its_own_records(tmp_path):
    run_writers(tmp_path, "A", FULL_DISK)
    log = TimingLog(tmp_path)
    log.write(completed())
    await log.aclose()
    summary = summarize(tmp_path)
    assert (summary.outcomes, summary.skipped) == ({"A": 2, "OK": 1}, 1)


async def test_an_unusable_folder_is_silent_and_writing_resumes(tmp_path):
    folder = tmp_path / "timing"
    folder.touch()
    log = TimingLog(folder)
    log.write(completed())
    await log.aclose()
    folder.unlink()
    log.write(completed())
    await log.aclose()
    assert summarize(folder).attempts == 1


async def test_inference_succeeds_when_its_record_cannot_be_written(signed_in, simulator):
    await signed_in._parts.settings.update(lambda stored: stored.with_policy({"timing": True}))
    signed_in._parts.timing.folder.touch()
    simulator.script("fine")
    assert (await signed_in.probe(None)).text == "fine"


async def test_a_stuck_disk_neither_blocks_nor_piles_up(tmp_path):
    log, record, threads = TimingLog(tmp_path), completed(), threading.active_count()
    with locked(tmp_path / "timing.lock"):
        for _ in range(5000):
            log.write(record)
        assert threading.active_count() <= threads + 1
    await until(lambda: summarize(tmp_path).attempts >= 1024)
    await log.aclose()
    assert summarize(tmp_path).attempts <= 2048


def test_clearing_deletes_only_records(tmp_path):
    store(tmp_path, [completed()])
    (tmp_path / "timing-export.jsonl").touch()
    asyncio.run(TimingLog(tmp_path).clear())
    assert [path.name for path in tmp_path.glob("*.jsonl")] == ["timing-export.jsonl"]
