import json
import re
import time

import pytest
from click.testing import CliRunner
from msgspec.structs import replace

from siwc_desktop.cli import main
from siwc_desktop.core.usage.entries import OK, Entry, Purpose
from siwc_desktop.core.usage.live import Host, LiveFile, LiveRequest, Process, Stage
from siwc_desktop.core.usage.misses import Miss, MissCause
from siwc_desktop.core.usage.periods import DAY
from siwc_desktop.core.usage.writer import append
from siwc_desktop.dsh.restarts import app_stamp
from tests.support.commands import Siwc, environment
from tests.support.usage import record_task, steps


@pytest.fixture
def siwc(home):
    def run(*arguments, expect=0, **options):
        result = CliRunner().invoke(main.siwc, list(map(str, arguments)), env=environment(home), **options)
        assert result.exit_code == expect, result.output
        return json.loads(result.stdout) if "--json" in arguments else result.output

    return run


@pytest.fixture
def used(home):
    now = time.time()
    rows = [(9 * DAY, "old", OK, 500), (60, "a\x1b[2J", OK, 1234), (30, "b", "USAGE_LIMIT_REACHED", 0)]
    entries = [
        Entry(now - ago, "f" * 16, model, "web", Purpose.CHAT, end, 1, n, n // 2, 7)
        for ago, model, end, n in rows
    ]
    append(home.usage_file, entries)


def test_with_nothing_to_show(siwc, home):
    assert "No usage is recorded yet" in siwc("usage")
    assert all(step in siwc("status") for step in ("siwc login", "siwc setup", "restart it"))
    found = siwc("usage", "--json")
    assert (found["groups"], set(found["total"].values()), found["problem"]) == ([], {0}, None)
    assert (siwc("status", "--json")["account"], siwc("status", "--json")["hosts"]) == (None, [])
    assert not home.root.exists()


@pytest.mark.usefixtures("used")
def test_the_overview_and_each_grouping(siwc):
    text = siwc("usage")
    assert re.search(r"Tokens in 7 days\n[-\d: ]+ 624 +624\nThis is not your quota", text)
    assert "Credits" not in text
    assert "No credits are shown, because no rate is known: a" in text
    assert "ChatGPT usage limit reached" in text
    assert "\x1b" not in text
    for by in ("day", "hour", "model", "account", "profile", "purpose", "project", "task"):
        found = siwc("usage", "--by", by, "--json")
        assert found["total"]["inputTokens"] == sum(each["inputTokens"] for each in found["groups"]) == 1234
        assert found["total"]["credits"] is None
    assert (found["lastLimit"]["fiveHoursBefore"]["requests"], found["failures"][0]["model"]) == (1, "b")
    assert siwc("usage", "--since", "all").splitlines()[-2].split() == [
        "Total",
        "3",
        "1,734",
        "50%",
        "21",
        "0",
        "1",
    ]
    assert "such as 30m" in siwc("usage", "--since", "7", expect=2)
    siwc("usage", "--since", "1d", "clear", "--yes", expect=2)


def spent(account, millions, model="gpt-6.1-sol", ago=60):
    """50 credits for each million, on that model."""
    return Entry(time.time() - ago, account, model, "web", Purpose.CHAT, input_tokens=millions * 10**6)


async def test_one_account_is_counted_alone_even_after_its_removal(siwc, signed_in):
    def estimates(*options):
        found = siwc("usage", "--by", "model", "--json", *options)
        return [each["credits"] for each in (*found["groups"], found["total"])]

    account = signed_in.read_accounts().active
    limit = spent("other", 0, ago=30)._replace(outcome="USAGE_LIMIT_REACHED")
    append(
        signed_in.home.usage_file, [spent(account.id, 3), spent("other", 1), spent("other", 2, "new"), limit]
    )
    assert estimates() == [200, None, None]
    assert estimates("--account", account.label) == [150, 150]
    assert estimates("--account", "other") == [None, 50, None]
    found = siwc("usage", "--account", account.id, "--json")
    assert (found["account"], found["lastLimit"], found["failures"]) == (account.id, None, [])
    text = siwc("usage", "--account", account.email)
    assert re.search(r"Last 5 hours +1 +3,000,000 .* 150.00\n", text)
    assert "Credits are an estimate, by OpenAI's Codex rate card of November 2026." in text
    assert "limit" not in text
    for name in ("nobody", ""):
        assert "ACCOUNT_UNKNOWN" in siwc("usage", "--account", name, expect=1)
    siwc("usage", "--account", "other", "clear", "--yes", expect=2)


def test_it_says_where_the_credits_went_and_what_each_cause_of_a_miss_cost(siwc, home, tmp_path):
    append(home.usage_file, [spent("a", 3)._replace(cached_tokens=2_000_000, output_tokens=100_000)])
    text = siwc("usage")
    assert re.search(r"New input +1,000,000 +50.00 +62%\nCached input +2,000,000 +5.00 +6%\n", text)
    assert "miss" not in text
    paused = Miss(MissCause.PAUSE, 1_000_000)
    append(
        home.usage_file,
        [spent("a", 1, ago=2 * DAY)._replace(miss=paused), spent("b", 1, "new")._replace(miss=paused)],
    )
    assert re.search(r"The cache expired in a pause +1 +1,000,000 +47.50\n", siwc("usage", "--account", "a"))
    assert "miss" not in siwc("usage", "--account", "a", "--since", "1d")
    assert "no rate is known: new" in siwc("usage", "--by", "day")
    found = siwc("usage", "--json")
    assert [(each["cause"], each["steps"], each["extraCredits"]) for each in found["misses"]] == [
        ("pause", 2, None)
    ]
    assert found["spending"][0] == {"kind": "newInput", "tokens": 2_000_000, "credits": 100}
    assert (found["unratedModels"], found["cacheWarning"], found["advice"]) == (["new"], None, None)
    siwc("usage", "export", tmp_path / "all.csv")
    ends = [line.split(",")[-2:] for line in (tmp_path / "all.csv").read_text("utf-8-sig").splitlines()[:3]]
    assert ends == [['"missCause"', '"missedTokens"'], ['""', "0"], ['"pause"', "1000000"]]


def test_advice_comes_with_a_command_that_ends_it(siwc, home):
    append(home.usage_file, steps(100, 160_000))
    advice = siwc("usage", "--json")["advice"]
    assert f"{advice['text']}\nTo change that, run: siwc models saver on compaction" in siwc("usage")
    siwc(*advice["command"].split()[1:])
    assert "saver" not in siwc("usage")


def test_projects_and_tasks_add_up_to_the_total_and_stay_out_of_the_export(siwc, home, tmp_path):
    def split(by, *options):
        found = siwc("usage", "--by", by, "--json", *options)
        assert found["total"] == siwc("usage", "--json", *options)["total"]
        return [(each["key"], each["label"], each["credits"]) for each in found["groups"]]

    append(home.usage_file, [spent("a", 1)])
    assert split("task") == [("", "No recorded task", 50)]
    record_task(home, "t1", "Fix\x1b[2J it", "/work/api", spent("a", 20, ago=2 * DAY), spent("b", 10))
    record_task(home, "sub", "Search", "/elsewhere", spent("a", 10), parent="t1")
    record_task(home, "t2", "", "C:\\home\\api", spent("b", 8))
    record_task(home, "t3", "Docs", "/work/site", spent("a", 6))
    record_task(home, "t4", "Loose", "", spent("a", 2))
    assert split("task") == [
        *(("t1", "Fix\\x1b[2J it", 2000), ("t2", "Untitled task", 400), ("t3", "Docs", 300)),
        *(("t4", "Loose", 100), ("", "No recorded task", 50)),
    ]
    assert split("project") == [
        *(("/work/api", "api (/work/api)", 2000), ("C:\\home\\api", "api (C:\\home\\api)", 400)),
        *(("/work/site", "site", 300), ("", "No recorded project", 150)),
    ]
    assert split("project", "--account", "a", "--since", "1d")[0] == ("/work/api", "api", 500)
    siwc("usage", "export", tmp_path / "all.csv")
    stored = (tmp_path / "all.csv").read_bytes() + home.usage_file.read_bytes()
    assert not [text for text in (b"Docs", b"/work") if text in stored]

    home.tasks_file.write_bytes(b"damaged" * 100)
    assert "siwc usage clear" in siwc("usage", "--by", "task", expect=1)
    assert siwc("usage", "--by", "model", "--json")["total"]["credits"] == 2850


@pytest.mark.usefixtures("used")
def test_export_off_and_clear(siwc, home, tmp_path):
    assert siwc("usage", "export", tmp_path / "all.csv", "--json")["records"] == 3
    siwc("usage", "off")
    assert "siwc usage on" in siwc("usage")
    siwc("usage", "on")
    assert siwc("usage", "--json")["enabled"]
    home.usage_file.write_bytes(b"damaged" * 100)
    assert "siwc usage clear" in siwc("usage", expect=1)
    siwc("usage", "export", tmp_path / "all.csv", expect=1)
    assert len((tmp_path / "all.csv").read_bytes().splitlines()) == 4
    siwc("usage", "clear", input="n\n", expect=1)
    assert home.usage_file.exists()
    siwc("usage", "clear", "--yes")
    assert not home.usage_file.exists()


def test_status_keeps_other_processes_apart_and_knows_an_update_of_this_copy(siwc, home):
    now, files = time.time(), [LiveFile(home.running_folder) for _ in range(3)]
    check = LiveRequest(1, "m", Purpose.CHECK, Stage.WAITING_FOR_NETWORK, now - 4000, now)
    older = Process(1, "a", 1, now, "0.0.1")
    files[0].write(replace(older, host=Host("web", loaded={"app": app_stamp()})))
    files[1].write(replace(older, id="b", host=Host("sdk", loaded={"app": "another copy"})))
    files[2].write(replace(older, id="c", requests=(check,)))
    found, text = siwc("status", "--json"), siwc("status")
    for file in files:
        file.remove()
    assert [host["restartReasons"] for host in found["hosts"]] == [["app"], []]
    assert [each["stage"] for each in found["otherRequests"]] == ["waiting-for-network"]
    assert "Test request  Waiting for the network  1 h 6 min" in text


@pytest.mark.usefixtures("used")
@pytest.mark.parametrize("command", ["status", "usage"])
def test_neither_imports_anything_slow(home, command):
    stderr = Siwc(home, PYTHONPROFILEIMPORTTIME="1")(command).stderr
    imported = {line.rpartition("|")[2].strip() for line in stderr.splitlines()}
    assert "msgspec" in imported
    assert imported & {"asyncio", "httpx", "cryptography", "keyring", "yaml"} == set()
