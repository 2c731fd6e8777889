import json
import time

import pytest
from click.testing import CliRunner
from msgspec.structs import replace

from siwc_desktop.cli import main
from siwc_desktop.core.usage.entries import OK, Entry, Purpose
from siwc_desktop.core.usage.live import Host, LiveFile, LiveRequest, Process, Stage
from siwc_desktop.core.usage.periods import DAY
from siwc_desktop.core.usage.writer import append
from siwc_desktop.dsh.restarts import app_stamp
from tests.support.commands import Siwc, environment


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
    assert "had used 1,241 tokens in the 5 hours before" in text
    assert "ChatGPT usage limit reached" in text
    assert "\x1b" not in text
    for by in ("day", "model", "account", "profile", "purpose"):
        found = siwc("usage", "--by", by, "--json")
        assert found["total"]["inputTokens"] == sum(each["inputTokens"] for each in found["groups"]) == 1234
    assert (found["lastLimit"]["fiveHoursBefore"]["requests"], found["failures"][0]["model"]) == (1, "b")
    assert siwc("usage", "--since", "all").splitlines()[-1].split() == [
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
