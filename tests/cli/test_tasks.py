import time
from datetime import datetime, timedelta

import pytest

from siwc_desktop.core.provider import Provider
from tests.support.accounts import sign_in_blocking
from tests.support.tasks import store_tasks, task


def test_with_no_tasks(siwc):
    assert siwc.json("tasks") == []
    assert "No tasks yet" in siwc("tasks").stdout
    assert "No paused task" in siwc("tasks", "continue", "--all").stdout
    assert siwc("tasks", "continue", "abc", expect=1).stderr.startswith("TASK_UNKNOWN")


def test_the_list_gives_the_cause_and_a_title_cannot_drive_the_terminal(siwc, home):
    store_tasks(
        home,
        task("session-aaaa1111", "stopped", title="\x1b[2J清理\nnotes", code="SIWC_RESPONSE_HEADERS_TIMEOUT"),
        task("session-aaaa2222", "running", ago=90, owner="killed"),
    )
    shown = siwc("tasks").stdout
    assert ("\x1b" in shown, "清理 notes" in shown) == (False, True)
    assert [(each["state"], each["code"]) for each in siwc.json("tasks")] == [
        ("stopped", "TIMEOUT"),
        ("stopped", "TASK_INTERRUPTED"),
    ]
    assert "aaaa1111: ChatGPT did not begin to answer in time." in shown
    assert "Tasks that need attention: 2." in siwc("status").stdout
    assert "more than one" in siwc("tasks", "continue", "aaaa", expect=1).stderr


def test_a_time_of_day_is_the_next_one(siwc, home):
    sign_in_blocking(home)
    store_tasks(home, task("a", "paused", dismissed=True))
    past = datetime.now().replace(second=0, microsecond=0) - timedelta(minutes=5)
    siwc("tasks", "continue", "--all", "--at", f"{past:%H:%M}")
    assert Provider(home).tasks.find("a").continue_at == (past + timedelta(1)).timestamp()
    later = datetime.fromtimestamp(round(time.time()) + 7200).astimezone()
    siwc("tasks", "continue", "a", "--at", later.isoformat())
    assert datetime.fromisoformat(siwc.json("tasks")[0]["continueAt"]) == later
    siwc("tasks", "continue", "--all", "--cancel")
    assert siwc.json("tasks")[0]["continueAt"] is None


@pytest.mark.parametrize("when", ["25:00", "soon", "2027-03-01", "", "0001-01-01 00:00"])
def test_a_time_that_is_none_names_the_forms(siwc, when):
    assert "such as 18:30" in siwc("tasks", "continue", "--all", "--at", when, expect=2).stderr
