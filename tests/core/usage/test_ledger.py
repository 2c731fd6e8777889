import csv
import os
import random
import shutil
import sqlite3
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import closing, suppress
from datetime import date, datetime
from operator import attrgetter

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from msgspec.structs import replace

from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import use_language
from siwc_desktop.core.home import Home
from siwc_desktop.core.provider import Provider
from siwc_desktop.core.usage import additions, database, sums
from siwc_desktop.core.usage.credits import credits_for
from siwc_desktop.core.usage.entries import CANCELLED, OK, Entry, Purpose
from siwc_desktop.core.usage.export import StoppedError, export
from siwc_desktop.core.usage.misses import Miss, MissCause
from siwc_desktop.core.usage.periods import DAY, HOUR, Period, Step, parse_since
from siwc_desktop.core.usage.reports import Split, Totals, added
from siwc_desktop.core.usage.spending import extra_credits
from siwc_desktop.core.usage.writer import append
from tests.support.usage import append_as_released, assorted

NOW = 1_775_560_123.456  # Tuesday 7 April 2026, after the clocks changed on both halves of the globe
LIMIT = "USAGE_LIMIT_REACHED"


@pytest.fixture
def provider(tmp_path):
    return Provider(Home(tmp_path / "data #1 100% 数据", "http://127.0.0.1:9"), clock=lambda: NOW)


@pytest.fixture
def ledger(provider):
    return provider.open_ledger()


@pytest.fixture(params=["Europe/Berlin", "Australia/Lord_Howe", "Asia/Kathmandu", "America/Havana"])
def zone(request):
    """Days of 23 and 24.5 hours, an offset of 5:45, and clocks that change at midnight."""
    if not hasattr(time, "tzset"):
        pytest.skip("a process cannot change its time zone here")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", request.param)
        time.tzset()
        assert time.timezone
        yield
    time.tzset()


def entry(ago=0, outcome=OK, account="a", model="m", tokens=10):
    return Entry(NOW - ago, account, model, "web", Purpose.CHAT, outcome, 1, tokens)


def rounded(totals):
    return replace(totals, credits=totals.credits and round(totals.credits, 8))


def counted(entries):
    """The sums, one entry at a time."""
    parts = (
        Totals(
            each.requests,
            each.outcome not in (OK, CANCELLED),
            (each.purpose, each.outcome) == ("compaction", OK),
            *(tokens := (each.input_tokens, each.cached_tokens, each.output_tokens)),
            credits_for(each.model, *tokens),
        )
        for each in entries
    )
    return rounded(added(parts))


def grouped(entries, key):
    groups = defaultdict(list)
    for each in entries:
        groups[key(each)].append(each)
    return {name: counted(group) for name, group in groups.items()}


def miss_costs(ledger, since=0, account=None):
    found = ledger.spending(since, account).misses
    return {cause: (steps, tokens, extra and round(extra, 8)) for cause, steps, tokens, extra in found}


def counted_misses(entries):
    found = {}
    for cause in {each.miss.cause for each in entries if each.miss}:
        own = [(each.model, each.miss.tokens) for each in entries if each.miss and each.miss.cause is cause]
        extras = [extra_credits(*each) for each in own]
        found[cause] = len(own), sum(n for _, n in own), None if None in extras else round(sum(extras), 8)
    return found


def by_key(groups):
    return {group.key: rounded(group.totals) for group in groups}


def varied(each):
    """Days with one account, one model, one profile or no rate."""
    changes = [
        {},
        {"account": "a" * 16},
        {"model": "gpt-5.5"},
        {"profile": "web"},
        {"model": each.model + "?"},
    ]
    return each._replace(**changes[date.fromtimestamp(each.at).toordinal() % len(changes)])


@pytest.mark.usefixtures("zone")
def test_every_sum_equals_a_plain_count_of_the_attempts_that_are_kept(ledger):
    def day(each):
        return date.fromtimestamp(each.at)

    def hour(each):
        local = datetime.fromtimestamp(each.at).astimezone()
        return local.replace(minute=0).isoformat(timespec="minutes")

    entries = sorted(map(varied, [*assorted(1500, NOW, 45 * DAY), *assorted(300, NOW, 6 * HOUR)]))
    append(ledger.path, entries[:900])
    append(ledger.path, entries[900:], keep=1500)
    kept, today, overview = entries[-1500:], date.fromtimestamp(NOW), ledger.overview()
    belongs = {
        Period.FIVE_HOURS: lambda each: each.at >= NOW - 5 * HOUR,
        Period.TODAY: lambda each: day(each) == today,
        Period.WEEK: lambda each: day(each).isocalendar().week == today.isocalendar().week,
        Period.THIRTY_DAYS: lambda each: (today - day(each)).days < 30,
    }
    assert rounded(ledger.today()) == counted(filter(belongs[Period.TODAY], kept))
    for account in (None, "a" * 16, "b" * 16):
        own = [each for each in kept if account in (None, each.account)]
        for period, test in belongs.items():
            found, wanted = overview.periods[period].of(account), counted(filter(test, own))
            assert replace(found, credits=None) == replace(wanted, credits=None)
        for period, key in ((Period.FIVE_HOURS, hour), (Period.THIRTY_DAYS, lambda each: str(day(each)))):
            spans = period.charted(NOW)
            parts = zip(spans, ledger.sums(Split.PURPOSE, spans, account), strict=True)
            found = {
                period.step.key(span.start): rounded(added(sums.values())) for span, sums in parts if sums
            }
            assert found == grouped(filter(belongs[period], own), key)
        if account:
            assert rounded(ledger.five_hours(account)) == counted(filter(belongs[Period.FIVE_HOURS], own))
        for since in (0, *(NOW - ago for ago in (4 * DAY, 100))):
            within = [each for each in own if each.at >= since]
            assert by_key(ledger.by_time(Step.DAY, since, account)) == grouped(within, lambda e: str(day(e)))
            assert by_key(ledger.by_time(Step.HOUR, since, account)) == grouped(within, hour)
            assert miss_costs(ledger, since, account) == counted_misses(within)
            for split in Split:
                assert by_key(ledger.by_split(split, since, account)) == grouped(within, attrgetter(split))
    assert [len(period.charted(NOW)) for period in Period] == [6, 30, 30, 30]


def test_credits_weigh_each_kind_of_token_and_one_unknown_rate_leaves_no_total():
    assert credits_for("gpt-6.1-sol", 3_000_000, 2_000_000, 100_000) == 50 + 2 * 2.5 + 25
    assert credits_for("gpt-6.1-sol", 1_000_000, 9_000_000, 0) == 2.5
    assert credits_for("gpt-9", 1, 0, 1) is None
    known, refused = Totals(1, input_tokens=5, credits=2.0), Totals(1, failed=1)
    assert added([known, refused, known]).credits == 4
    assert added([known, Totals(1, input_tokens=5)]).credits is None


def test_spending_prices_each_kind_and_each_cause_and_names_the_models_that_it_cannot(ledger):
    step = entry(model="gpt-6.1-sol", tokens=3_000_000)._replace(
        cached_tokens=2_000_000, output_tokens=100_000
    )
    missed = step._replace(miss=Miss(MissCause.EFFORT, 1_000_000))
    append(ledger.path, [step._replace(miss=Miss(MissCause.PAUSE, 2_000_000)), missed])
    found = ledger.spending(0)
    assert [part[1:] for part in found.parts] == [(2e6, 100, 0.625), (4e6, 10, 0.0625), (2e5, 50, 0.3125)]
    assert found.misses == (("pause", 1, 2e6, 95), ("effort", 1, 1e6, 47.5))
    assert found.left_out == ""
    append(ledger.path, [missed._replace(model="gpt-9")])
    later = ledger.spending(0)
    assert (later.parts, later.left_out[-7:]) == (found.parts, ": gpt-9")
    assert miss_costs(ledger)["effort"] == (2, 2e6, None)


def holds(ledger, entries):
    assert miss_costs(ledger) == counted_misses(entries)
    own = [each for each in entries if each.account == "a" * 16]
    for split in Split:
        assert by_key(ledger.by_split(split, 0)) == grouped(entries, attrgetter(split))
        assert by_key(ledger.by_split(split, 0, "a" * 16)) == grouped(own, attrgetter(split))


def first_hour(ledger):
    with ledger.reading() as connection:
        return additions.first_hour(connection)


def test_a_released_ledger_is_summed_in_batches_while_a_released_bridge_writes_too(ledger, monkeypatch):
    monkeypatch.setattr(additions, "_BATCH", 60)
    entries, progress = list(assorted(560, NOW, 5 * DAY)), []
    kept = [each._replace(miss=None) for each in entries[:400]]
    append_as_released(ledger.path, kept)
    before = ledger.path.read_bytes()
    holds(ledger, kept)
    assert ledger.path.read_bytes() == before  # So it reads on a read-only disk too.
    for start in range(400, 560, 20):
        ours = entries[start : start + 10]
        # The last is from a clock that was set back.
        theirs = [
            each._replace(miss=None) for each in (*entries[start + 10 : start + 19], entries[start - 300])
        ]
        append(ledger.path, ours, keep=400)
        append_as_released(ledger.path, theirs, keep=400)
        holds(ledger, kept := [*kept, *ours, *theirs][-400:])
        progress.append(first_hour(ledger))
    assert progress[0] > progress[1] > progress[2] > progress[-1] == 0
    append_as_released(ledger.path, [entry()], keep=1)
    holds(ledger, [entry()])
    with ledger.reading() as connection:
        rows = [connection.execute(f"SELECT * FROM {name}").fetchall() for name in ("hours", "misses")]
    assert list(map(len, rows)) == [len(additions.SPLITS), 0]


def test_additions_of_a_later_version_are_left_alone(ledger):
    append(ledger.path, [entry()])
    with closing(sqlite3.connect(ledger.path)) as connection:
        connection.executescript("UPDATE additions SET version = version + 1; DELETE FROM hours")
    holds(ledger, [entry()])
    with pytest.raises(SiwcError, match="newer"):
        append(ledger.path, [entry()])


def test_a_limit_is_its_first_refusal_with_that_accounts_use_before_it(ledger):
    def limits(account, most=9):
        found = ledger.limits(account, most)
        return [(round(NOW - each.at), each.five_hours.tokens, each.seven_days.tokens) for each in found]

    def refused(ago, account="a"):
        return entry(ago, LIMIT, account, tokens=0)

    first = [refused(20 * DAY), refused(19 * DAY), entry(9 * DAY), entry(8 * DAY, account="b")]
    second = [refused(3 * DAY), entry(3 * DAY - 9, "TIMEOUT", tokens=0), refused(3 * DAY - HOUR)]
    third = [entry(2 * DAY, tokens=100), entry(3 * HOUR), refused(2 * HOUR, "b"), refused(HOUR)]
    # A reply that was under way still finishes, and its task is refused next.
    late = [entry(HOUR - 20), refused(HOUR - 25), entry(90, account="b"), refused(60)]
    append(ledger.path, [*first, *second, *third, *late])
    assert limits("a") == limits(None) == [(HOUR, 10, 110), (3 * DAY, 0, 10), (20 * DAY, 0, 0)]
    assert (limits("a", 2), limits("b"), limits("c")) == (limits("a")[:2], [(2 * HOUR, 0, 0)], [])
    assert [ledger.incidents(account)[0].account for account in (None, "b")] == ["a", "b"]
    assert {each.account for each in ledger.incidents("b")[1]} == {"b"}
    append(ledger.path, [entry()], keep=1)
    assert ledger.incidents()[0] is None


def test_a_writer_gets_its_turn_within_a_long_read(ledger, monkeypatch):
    monkeypatch.setattr(database, "BUSY_SECONDS", 0)
    append(ledger.path, [entry(DAY), entry()])
    real = sums.in_turn

    def with_writes(connection, spans):
        for span in real(connection, spans):
            append(ledger.path, [entry()])
            yield span

    monkeypatch.setattr("siwc_desktop.core.usage.ledger.in_turn", with_writes)
    assert [each.totals.requests for each in ledger.by_time(Step.DAY, 0)] == [1, 3]


def test_failures_are_recent_and_grouped_and_in_the_readers_language(ledger):
    outcomes = [(8 * DAY, "TIMEOUT"), (50, "RATE_LIMIT"), (40, "FROM_THE_FUTURE"), (30, "RATE_LIMIT")]
    append(ledger.path, [*(entry(*each) for each in outcomes), entry(20, CANCELLED)])
    first, second = ledger.overview().failures
    assert (first.code, first.count, second.count) == ("RATE_LIMIT", 2, 1)
    assert "FROM_THE_FUTURE" in second.error.message
    use_language("zh_CN")
    try:
        assert not first.error.message.isascii()
        assert not first.error.next_step.isascii()
    finally:
        use_language("en")


def test_any_count_from_a_server_can_be_saved_and_summed(ledger):
    append(ledger.path, [entry(tokens=10**30), entry(tokens=10**30), entry(tokens=-5)])
    assert ledger.today().input_tokens == 2**33


WRITER = """
import sys, time
from pathlib import Path
from siwc_desktop.core.usage.entries import Entry
from siwc_desktop.core.usage.writer import append

def entries():
    # More than SQLite keeps in memory, so that the file itself is half written.
    yield from [Entry(time.time(), "killed" * 5000, "m", "web", "chat")] * 200
    print(flush=True)
    sys.stdin.read()

append(Path(sys.argv[1]), entries())
"""


@pytest.mark.parametrize("write", [append, append_as_released])
def test_it_is_whole_after_a_kill_in_the_middle_of_a_write(ledger, write):
    """In a released ledger, that is the write that adds the tables."""
    write(ledger.path, [entry()] * 3)
    size = ledger.path.stat().st_size
    command = [sys.executable, "-c", WRITER, ledger.path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as writer:
        assert writer.stdout.readline()
        writer.kill()
    assert ledger.path.stat().st_size > size
    assert ledger.today().requests == 3
    assert ledger.path.stat().st_size == size
    append(ledger.path, [entry()])
    holds(ledger, [entry()] * 4)


@pytest.mark.parametrize(
    ("fault", "words"), [("newer", "Update SIWC"), ("cut", "damaged"), ("text", "damaged")]
)
async def test_one_that_cannot_be_read_is_left_alone_until_it_is_cleared(provider, ledger, fault, words):
    append(ledger.path, [entry(model="kept-name")])
    if fault == "newer":
        with closing(sqlite3.connect(ledger.path)) as connection:
            connection.execute(f"PRAGMA user_version = {database.VERSION + 1}")
    else:
        ledger.path.write_bytes(ledger.path.read_bytes()[:6000] if fault == "cut" else b"kept-name" * 50)
    before = ledger.path.read_bytes()
    for use in (ledger.overview, ledger.today, lambda: append(ledger.path, [entry()])):
        with pytest.raises(SiwcError, match=words):
            use()
    assert ledger.path.read_bytes() == before
    stamp = ledger.stamp()
    await provider.clear_usage()
    assert not any(path.stat().st_size for path in ledger.path.parent.iterdir())
    assert ledger.overview().empty
    assert ledger.stamp() != stamp


def test_damage_anywhere_gives_an_answer_or_our_own_error(ledger, tmp_path):
    append(ledger.path, [*assorted(60, NOW, DAY), entry(outcome=LIMIT)])
    whole, chance, refused = ledger.path.read_bytes(), random.Random(1), 0
    used = [index for index, byte in enumerate(whole) if byte]
    uses = (
        ledger.overview,
        lambda: ledger.by_time(Step.HOUR, 0),
        lambda: ledger.by_split(Split.PURPOSE, 0, "a" * 16),
        lambda: ledger.limits("a", 4),
        lambda: ledger.spending(0),
        lambda: export(ledger, tmp_path / "out.csv"),
    )
    for _ in range(40):
        data = bytearray(whole)
        for index in chance.sample(used, 6):
            data[index] = chance.randrange(256)
        ledger.path.write_bytes(data)
        with suppress(SiwcError):
            append(ledger.path, [entry()])
        for use in uses:
            try:
                use()
            except SiwcError:
                refused += 1
    assert 0 < refused < 40 * len(uses)


def test_the_reader_says_why_nothing_new_is_saved(ledger, monkeypatch):
    append(ledger.path, [entry()])
    assert ledger.overview().problem is None
    monkeypatch.setattr(database, "BUSY_SECONDS", 0)
    with closing(sqlite3.connect(ledger.path)) as other:
        other.execute("BEGIN IMMEDIATE")
        assert ledger.overview().problem.code == "STORE_BUSY"
        other.executescript("BEGIN EXCLUSIVE")
        with pytest.raises(SiwcError, match="locked"):
            ledger.overview()
    with monkeypatch.context() as patch:
        patch.setattr(shutil, "disk_usage", lambda path, real=shutil.disk_usage: real(path)._replace(free=0))
        assert "is full" in ledger.overview().problem.message
    with pytest.raises(SiwcError, match="is full"), database.transaction(ledger.path) as connection:
        connection.executescript("PRAGMA max_page_count = 1; CREATE TABLE more (x)")
    ledger.path.chmod(0o400)
    if not os.access(ledger.path, os.W_OK):  # The superuser may write anything.
        assert (ledger.today().requests, "writable" in ledger.overview().problem.next_step) == (1, True)


def test_the_export_has_every_row_and_its_text_stays_text(ledger, tmp_path, monkeypatch):
    monkeypatch.setattr("siwc_desktop.core.usage.export._PAGE_ROWS", 2)
    models = ["=1+1", "\t@SUM(A1)", "-2", "1e5", "＝1", 'a";=1,\r\n=2', "模型"]
    append(ledger.path, [entry(model=model) for model in models])
    assert export(ledger, tmp_path / "out.csv") == len(models)
    with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    expected = ["'=1+1", "'@SUM(A1)", "'-2", "'1e5", "'＝1", 'a";=1,\\r =2', "模型"]
    assert [row["model"] for row in rows] == expected
    assert (rows[0]["time"], rows[0]["inputTokens"]) == ("2026-04-07T11:08:43.456+00:00", "10")
    with pytest.raises(SiwcError, match="itself"):
        export(ledger, ledger.path)
    with pytest.raises(StoppedError):
        export(ledger, tmp_path / "stopped.csv", iter([False, True]).__next__)
    assert [path.name for path in tmp_path.glob("*.csv*")] == ["out.csv"]


@given(
    st.text("0123456789-. mhdwy", max_size=12)
    | st.builds("{}{}".format, st.integers(0), st.sampled_from("mhdw"))
    | st.dates().map(str)
)
@example("0001-01-01")
@example("999999999w")
@example("٧d")
def test_since_is_refused_or_a_past_moment_that_can_be_shown(text):
    moment = parse_since(text, NOW)
    assert moment is None or datetime(2000, 1, 1) <= datetime.fromtimestamp(moment) <= datetime.fromtimestamp(
        NOW
    )


def test_since():
    ago = {text: NOW - parse_since(text, NOW) for text in ("30m", " 5 H ", "7d", "2w")}
    assert ago == pytest.approx({"30m": 1800, " 5 H ": 5 * HOUR, "7d": 7 * DAY, "2w": 14 * DAY})
    assert datetime.fromtimestamp(parse_since("week", NOW)) == datetime(2026, 4, 6)
    assert datetime.fromtimestamp(parse_since("2026-03-29", NOW)) == datetime(2026, 3, 29)
    assert {parse_since(text, NOW) for text in ("", "7", "-1d", "1.5h", "2026-02-30", "2027-01-01")} == {None}
