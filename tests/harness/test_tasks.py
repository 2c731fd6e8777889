"""A task's states in the real DSH, as another process sees them, and continuing one from outside."""

import json
import subprocess
import time
from datetime import datetime
from pathlib import Path

import pytest

from siwc_desktop.core.provider import Provider
from siwc_desktop.dsh.contract import PROVIDER_ID
from siwc_desktop.simulator import Gate, Pause, Reply, Text, ToolCall, faults
from tests.support.hosts import (
    MODEL,
    SdkHost,
    WebHost,
    change_installed_contract,
    module_rows,
    other_provider_rows,
    set_policy,
    stop_bridge,
)
from tests.support.two_accounts import PERSONAL, last_words, two_accounts
from tests.support.waiting import until_blocking

pytestmark = pytest.mark.xdist_group("dsh-tasks")

OVERLOADED = faults.api_error(503, "server_is_overloaded")
QUESTION = Reply(ToolCall("ask_user_question", {"questions": [{"id": "q", "question": "Which one?"}]}))

_OUTSIDE = {"sandbox_permissions": "danger-full-access", "justification": "The file is outside the project."}
APPROVAL = Reply(ToolCall("write", {"file_path": "../outside.txt", "content": "Words.", **_OUTSIDE}))


@pytest.fixture(scope="module")
def shared():
    with two_accounts() as world:
        change_installed_contract(
            world.dsh, pauses={"firstMs": 2, "longestMs": 100, "longestOfflineMs": 50}, restartPauseMs=50
        )
        yield world


@pytest.fixture
def world(shared):
    shared.simulator.clear_faults()
    shared.simulator.clear_requests()
    shared.simulator.respond_with(None)
    set_policy(shared.home)
    return shared


@pytest.fixture(scope="class")
def host(shared):
    with WebHost(
        shared.dsh,
        [*other_provider_rows(shared.dsh), *module_rows(shared.dsh, Path(__file__).with_name("probe.mjs"))],
    ) as running:
        yield running


def held():
    return (gate := Gate()), Reply(Text(["Half", Pause(until=gate), " and half."]))


def paused(world, host, prompt="Go."):
    world.simulator.fail("responses", faults.usage_limit())
    session = host.session()
    assert session.run(prompt).outcome == "USAGE_LIMIT_REACHED"
    world.task(session.id, "paused")
    return session


def in_seconds(count):
    return datetime.fromtimestamp(time.time() + count).isoformat()


def kinds(feed):
    return [notice.kind for notice in feed.poll()]


class TestInOneDsh:
    def test_a_task_runs_waits_and_is_done(self, world, host):
        gate, reply = held()
        world.simulator.fail("responses", OVERLOADED, times=None)
        world.simulator.script(reply)
        session, feed = host.session(), Provider(world.home).notices()
        ended = session.send("Sort the <b>notes</b>")
        assert world.task(session.id, "waiting").code == "SERVICE_UNAVAILABLE"
        world.simulator.clear_faults()
        gate.wait_reached()
        world.task(session.id, "running")
        gate.release()
        ended()
        world.task(session.id, "done")
        listed, sent = world.siwc.json("tasks")[0], world.simulator.requests("responses")
        assert (
            listed.items()
            >= {
                "id": session.id,
                "title": "Sort the <b>notes</b>",
                "folder": str(world.dsh.project),
                "profile": "web",
                "account": world.ids[PERSONAL],
                "model": MODEL,
                "code": None,
                "requests": len(sent),
                "inputTokens": sent[-1].usage["input_tokens"],
            }.items()
        )
        assert not any(each.ended_task for each in Provider(world.home).tasks.attempts(session.id, 100))
        assert kinds(feed) == []

    def test_the_failures_that_ended_a_task_are_told_from_the_others(self, world, host):
        world.simulator.fail("responses", OVERLOADED)
        world.simulator.script(Reply(ToolCall("read", {"file_path": "none.txt"})))
        world.simulator.fail_with(
            lambda record: faults.region_blocked() if "none.txt" in json.dumps(record.body) else None
        )
        session, feed = host.session(), Provider(world.home).notices()
        code = session.run("Go.").outcome
        assert world.task(session.id, "stopped").code == code
        attempts = Provider(world.home).tasks.attempts(session.id, 100)
        assert [(each.outcome, each.ended_task) for each in attempts] == [
            (code, True),
            ("OK", False),
            ("SERVICE_UNAVAILABLE", False),
        ]
        assert [(notice.kind, notice.code) for notice in feed.poll()] == [("task-stopped", code)]

    @pytest.mark.parametrize("asking", [QUESTION, APPROVAL], ids=["question", "approval"])
    def test_it_needs_the_user_and_stop_is_no_failure(self, world, host, asking):
        world.simulator.script(asking)
        session, feed = host.session(), Provider(world.home).notices()
        ended = session.send("Ask.")
        world.task(session.id, "needs-you")
        session.cancel()
        ended()
        assert world.task(session.id, "stopped").code is None
        assert kinds(feed) == ["task-needs-you"]

    def test_a_parent_runs_for_as_long_as_its_subagent(self, world, host):
        gate, reply = held()
        replies = {
            "Delegate.": Reply(ToolCall("subagent", {"description": "Find cats", "prompt": "Look around."}))
        }

        def respond(record):
            words = last_words(record)
            return (
                replies["Delegate."]
                if "Delegate." in words
                else reply
                if "Look around." in words
                else "Noted."
            )

        world.simulator.respond_with(respond)
        session = host.session()
        session.run("Delegate.")
        gate.wait_reached()
        (child,) = until_blocking(
            lambda: [each for each in world.siwc.json("tasks") if each["parent"] == session.id]
        )
        assert (child["title"], child["state"], world.task(session.id).state) == (
            "Find cats",
            "running",
            "running",
        )
        assert "↳ Find cats" in world.siwc("tasks").stdout.splitlines()[2]
        gate.release()
        session.turns(2)
        assert world.task(child["id"], "done").totals.requests == 1
        world.task(session.id, "done")

    def test_a_killed_bridge_comes_back_and_hears_of_the_open_tasks(self, world, host):
        world.simulator.script(QUESTION)
        session = host.session()
        ended = session.send("Ask.")
        began = world.task(session.id, "needs-you").started_at
        stop_bridge(host)
        assert world.task(session.id, "needs-you").started_at == began
        session.cancel()
        ended()

    def test_continue_starts_one_and_then_all(self, world, host):
        first, *others = (paused(world, host) for _ in range(3))
        world.simulator.clear_requests()
        world.siwc("tasks", "continue", first.id)
        assert first.turns(2).text
        world.task(first.id, "done")
        assert [world.task(each.id).state for each in others] == ["paused"] * 2
        assert sorted(world.siwc.json("tasks", "continue", "--all")["tasks"]) == sorted(
            each.id for each in others
        )
        assert all(each.turns(2).text for each in others)
        assert len(world.simulator.requests("responses")) == 3
        assert "Only a paused or stopped" in world.siwc("tasks", "continue", first.id, expect=1).stderr

    def test_a_set_time_holds_once_and_can_be_cancelled(self, world, host):
        cancelled, by_hand, due = (paused(world, host) for _ in range(3))
        world.siwc("tasks", "continue", cancelled.id, by_hand.id, "--at", "2h")
        assert world.task(cancelled.id).continue_at == pytest.approx(time.time() + 7200, abs=120)
        world.siwc("tasks", "continue", cancelled.id, "--cancel")
        by_hand.run("Go on.")
        until_blocking(lambda: not Provider(world.home).orders.scheduled())

        feed = Provider(world.home).notices()
        world.simulator.clear_requests()
        world.simulator.fail("responses", faults.usage_limit())
        world.siwc("tasks", "continue", due.id, "--at", in_seconds(5))
        assert due.turns(2).outcome == "USAGE_LIMIT_REACHED"
        assert world.task(due.id, "paused").continue_at is None
        seen = []
        until_blocking(lambda: seen.extend(kinds(feed)) or "task-stopped" in seen)
        assert len(world.simulator.requests("responses")) == 1

    def test_a_task_that_goes_on_with_another_provider_is_no_longer_paused(self, world, host):
        session = paused(world, host)
        world.siwc("tasks", "continue", session.id, "--at", "2h")
        session.select("fine", "other")
        until_blocking(lambda: not world.task(session.id, "paused").continue_at)
        session.run("Go on.")
        world.task(session.id, "done")

    def test_a_subagents_end_sends_nothing_for_its_paused_parent_and_keeps_the_set_time(self, world, host):
        gate, reply = held()
        delegating = Reply(ToolCall("subagent", {"description": "Look", "prompt": "Look around."}))
        replies = {"Delegate.": delegating, "Look around.": reply}
        world.simulator.respond_with(
            lambda record: next(
                (each for words, each in replies.items() if words in last_words(record)), "Noted."
            )
        )
        session = host.session()
        session.run("Delegate.")
        gate.wait_reached()
        world.simulator.fail("responses", faults.usage_limit(), times=None)
        session.run("More.")
        world.task(session.id, "paused")
        world.siwc("tasks", "continue", session.id, "--at", "2h")
        world.simulator.clear_requests()
        gate.release()
        assert (session.turns(3).outcome, world.simulator.requests("responses")) == (
            "USAGE_LIMIT_REACHED",
            [],
        )
        world.siwc("tasks", "continue", session.id)
        session.turns(4)
        assert (
            len(world.simulator.requests("responses")),
            bool(world.task(session.id, "paused").continue_at),
        ) == (1, True)
        world.simulator.clear_faults()
        session.run("Go on.")
        until_blocking(lambda: not Provider(world.home).orders.scheduled())

    def test_continue_resumes_a_goal_that_stop_paused_and_no_other(self, world, host):
        session = host.session()

        def stop(start):
            gate, reply = held()
            world.simulator.script(reply)
            start()
            gate.wait_reached()
            session.cancel()
            world.task(session.id, "stopped")

        stop(lambda: session.command("/goal Finish the long job"))
        world.siwc("tasks", "continue", session.id)
        session.turns(4)
        session.command("/goal clear")

        session = host.session()
        stop(lambda: session.command("/goal Finish the long job"))
        stop(lambda: session.send("An aside."))
        world.siwc("tasks", "continue", session.id)
        assert "paused" in session.command("/goal")

    def test_a_goal_that_has_used_its_rounds_is_not_done(self, world, host):
        world.simulator.script(Reply(ToolCall("create_goal", {"objective": "Big job", "max_goal_rounds": 2})))
        session = host.session()
        session.run("Make a goal.")
        assert world.task(session.id, "stopped").code == "TASK_GOAL_BLOCKED"

    def test_an_archived_session_is_not_said_to_go_on(self, world, host):
        session = paused(world, host)
        session.command("/archive true")
        assert "may be archived" in world.siwc("tasks", "continue", session.id, expect=1).stderr
        world.siwc("tasks", "continue", session.id, "--at", in_seconds(5))
        assert world.task(session.id, "stopped").code == "TASK_NOT_CONTINUED"


def test_after_a_restart_a_goal_and_an_interrupted_task_go_on(world):
    world.simulator.script("Round one.")
    world.simulator.fail_with(
        lambda record: faults.usage_limit() if "Round one." in json.dumps(record.body) else None
    )
    with WebHost(world.dsh) as host:
        goal = host.session()
        goal.command("/goal Finish the long job")
        assert world.task(goal.id, "paused").title == "Finish the long job"
        world.simulator.script(held()[1])
        quitted = host.session()
        quitted.send("Go.")
        world.task(quitted.id, "running")
        feed = Provider(world.home).notices()
    assert world.task(quitted.id, "stopped").code == "TASK_INTERRUPTED"
    until_blocking(lambda: not Provider(world.home).running())
    assert kinds(feed) == ["task-stopped"]
    assert "DSH_NOT_RUNNING" in world.siwc("tasks", "continue", goal.id, expect=1).stderr
    world.simulator.clear_faults()
    world.siwc("tasks", "continue", goal.id, "--at", in_seconds(3))

    with WebHost(world.dsh) as host:
        goal = host.resume(goal.id)
        goal.turns(5)
        goal.command("/goal clear")
        world.task(goal.id, "done")
        world.simulator.script(held()[1])
        world.siwc("tasks", "continue", quitted.id)
        world.task(quitted.id, "running")
        bridge = host.bridge()
        bridge.suspend()  # So that it learns nothing.
        host.process.kill()
        bridge.kill()
    assert world.task(quitted.id, "stopped").code == "TASK_INTERRUPTED"


def test_a_task_of_the_sdk_says_how_to_resume_it(world):
    world.simulator.fail("responses", faults.usage_limit())
    with SdkHost(world.dsh) as host:
        session = host.session()
        session.run("Go.")
        world.task(session.id, "paused")
        refused = world.siwc("tasks", "continue", session.id, expect=1).stderr
    assert f"Resume the session {session.id} from the program that started it" in refused


def test_the_command_that_resumes_a_headless_task_works(world):
    world.dsh.install(world.home, "headless")
    default = {"id": "agent-default-model", "config": {"provider": PROVIDER_ID, "model": MODEL}}
    logs = {"id": "session-persistence-jsonl", "config": {"root": str(world.dsh.path / "headless logs")}}
    (choice := world.dsh.project / "model.yml").write_text(json.dumps([default, logs]))

    def dsh(*words):
        command = [
            world.dsh.command,
            *words[:2],
            "--patch",
            world.dsh.offline_patch,
            "--patch",
            choice,
            *words[2:],
        ]
        return subprocess.run(
            command,
            cwd=world.dsh.project,
            env=world.dsh.env,
            input="",
            capture_output=True,
            encoding="utf-8",
            timeout=120,
        )

    world.simulator.fail("responses", faults.usage_limit(), times=None)
    assert dsh("--profile", "headless", "Do it.").stderr.count("USAGE_LIMIT_REACHED") == 1
    (task,) = until_blocking(
        lambda: [
            each
            for each in world.siwc.json("tasks")
            if (each["profile"], each["state"]) == ("headless", "paused")
        ]
    )
    world.simulator.clear_faults()
    assert dsh(*task["nextStep"].partition(": dsh ")[2].split()).returncode == 0
    world.task(task["id"], "done")
