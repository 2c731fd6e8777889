import asyncio
import csv
import statistics

import msgspec

from siwc_desktop.core.timing.reader import export
from siwc_desktop.core.timing.summary import RECENT, STAGES, TimingHistory, summarize
from siwc_desktop.core.timing.writer import TimingLog
from tests.support.timing import HEADERS_TIMEOUT, STARTED, assorted, completed, store, timed_out

BUILT, HEADERS, *_, END = STAGES


def caught_up(history):
    list(history.catch_up())
    return history.summary


def test_each_figure_counts_the_attempts_that_reached_its_stage(tmp_path):
    store(tmp_path, [*(completed(headers=100.0 * step) for step in range(20, 0, -1)), timed_out()])
    summary = summarize(tmp_path)
    assert summary.stages[HEADERS] == (20, 1050, 1900)
    assert summary.stages[BUILT].attempts == summary.stages[END].attempts == 21
    assert (summary.outcomes, summary.cache_hit_rate) == ({"OK": 20, HEADERS_TIMEOUT: 1}, 0.9)
    assert [record.headers_wait_ms for record in summary.recent[:2]] == [60_000, 95]


def test_many_records_in_several_files(tmp_path):
    records = list(assorted(16_000))
    store(tmp_path, records)
    summary = summarize(tmp_path)
    assert summary.stages[END].median == statistics.median(record.stages_ms.end for record in records)
    assert (summary.attempts, summary.recent) == (16_000, records[: -RECENT - 1 : -1])


def test_following_a_file_as_it_grows_and_is_cleared(tmp_path):
    path, line = store(tmp_path, [completed()]), msgspec.json.encode(timed_out()) + b"\n"
    history = TimingHistory(tmp_path)
    first = caught_up(history)
    with path.open("ab", buffering=0) as file:
        file.write(line[:100])
        assert caught_up(history) is first
        file.write(line[100:])
    assert caught_up(history).outcomes == {"OK": 1, HEADERS_TIMEOUT: 1}
    asyncio.run(TimingLog(tmp_path).clear())
    assert (caught_up(history).attempts, history.summary.cache_hit_rate) == (0, None)


def test_damaged_and_newer_lines_are_counted_and_the_rest_is_read(tmp_path):
    good = msgspec.json.encode(completed())
    bad = [
        b"\xff\x00",
        good.replace(b'"version":1', b'"version":2'),
        good.replace(b'"OK"', b'"=1+1"'),
        good.replace(b"1790000000.0", b"1e300"),
        b'{"x":' + b"[" * 100_000,
    ]
    path = store(tmp_path, [completed()])
    path.write_bytes(b"\r\n".join([b"\xef\xbb\xbf" + good, *bad, b"", good, b""]))
    summary = summarize(tmp_path)
    assert (summary.attempts, summary.skipped) == (2, len(bad))
    path.write_bytes(b"x" * 1_000_000 + b"\n" + good + b"\n")
    assert summarize(tmp_path).attempts == 1


def test_exports_hold_every_record_and_only_known_fields(tmp_path):
    path = store(tmp_path / "timing", [completed(), timed_out()])
    clean = path.read_bytes()
    path.write_bytes(clean.replace(b'"code"', b'"note":"canary","code"'))
    assert export(path.parent, tmp_path / "out.jsonl") == export(path.parent, tmp_path / "out.CSV") == 2
    assert (tmp_path / "out.jsonl").read_bytes() == clean
    first, second = csv.DictReader((tmp_path / "out.CSV").read_text().splitlines())
    assert (first["startedAt"], first["headersMs"], first["cachedTokens"]) == (
        "2026-09-21T14:13:20.000+00:00",
        "800.0",
        "9000",
    )
    assert (second["code"], second["headersMs"], second["maxRetries"]) == (HEADERS_TIMEOUT, "", "5")


def test_a_period_holds_only_its_attempts_and_moves_with_the_clock(tmp_path):
    now = STARTED + 7200
    store(tmp_path, [completed(at=now - 3601), timed_out(at=now - 3600), completed(at=now - 60)])
    history = TimingHistory(tmp_path, 3600, lambda: now)
    list(history.catch_up())
    assert history.summary.outcomes == {"OK": 1, HEADERS_TIMEOUT: 1}
    assert export(tmp_path, tmp_path / "hour.csv", history.since) == 2
    now += 120
    list(history.catch_up())
    assert history.summary.outcomes == {"OK": 1}
