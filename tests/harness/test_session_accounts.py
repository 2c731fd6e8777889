"""Sessions stay on their accounts in the real DSH. The simulator shows which account got which words."""

import json
import shutil

import pytest

from siwc_desktop.core.provider import Provider
from siwc_desktop.core.responses.request.conversation import Root
from siwc_desktop.dsh.host.profile_files import read_profile
from siwc_desktop.dsh.plugin.changes import carry_out, plan_search
from siwc_desktop.simulator import Reply, Text, ToolCall, WebSearch, approve
from tests.support.hosts import WebHost, is_summary, is_title, stop_bridge
from tests.support.two_accounts import PERSONAL, WORK, last_words, two_accounts
from tests.support.waiting import until_blocking

pytestmark = pytest.mark.xdist_group("dsh-session-accounts")

REVIEW = [{"insert": [{"id": "auto-review", "name": "@deepseek-ai/dsh-experimental-auto-review"}]}]


@pytest.fixture(scope="module")
def shared():
    with two_accounts() as world:
        carry_out(world.home, plan_search(world.home, read_profile(world.dsh.profile("web")), True))
        with WebHost(world.dsh, REVIEW, titles=True) as host:
            yield world, host


@pytest.fixture
def world(shared):
    world, _ = shared
    world.simulator.clear_requests()
    world.simulator.respond_with(lambda _: "Answer.")
    world.use(WORK)
    return world


@pytest.fixture
def host(shared):
    return shared[1]


def kind_of(record):
    if record.body.get("tools") == [{"type": "web_search"}]:
        return "search"
    if is_summary(record) or is_title(record):
        return "summary" if is_summary(record) else "title"
    if "tools" not in record.body:
        return "review"
    return "subagent" if "Look around" in last_words(record) else "step"


def test_a_session_stays_with_its_forks_subagents_and_side_calls(world, host):
    replies = {
        "Search.": Reply(ToolCall("web_search", {"queries": ["cats"]})),
        "Read.": Reply(ToolCall("read", {"file_path": "a.txt"})),
        "Delegate.": Reply(ToolCall("subagent", {"description": "Look", "prompt": "Look around."})),
    }
    side_calls = {
        "search": Reply(WebSearch("cats", ["https://example.com/"]), Text("Cats purr.")),
        "review": '{"risk":"low","decision":"allow"}',
    }

    def respond(record):
        asked = (reply for words, reply in replies.items() if words in last_words(record))
        return side_calls.get(kind := kind_of(record)) or (
            next(asked, "Answer.") if kind == "step" else "Answer."
        )

    world.simulator.respond_with(respond)
    (world.dsh.project / "a.txt").write_text("Words.")
    session = host.session()
    session.run("Hello.")
    session.run("Old words. " * 2000)
    world.use(PERSONAL)
    stop_bridge(host)
    session.run("Search.")
    session.run("Delegate.")
    session.turns(5)
    session.command("/permission auto")
    session.run("Read.")
    assert session.compact().summaries == [None]
    assert session.fork().run("Hello, fork.").text
    sent = {(kind_of(record), record.account) for record in world.simulator.requests("responses")}
    assert sent == {(kind, WORK) for kind in ("step", "title", "search", "subagent", "review", "summary")}

    host.session().run("A new session.")
    assert world.senders("A new session.") == {PERSONAL}


def test_it_stays_with_recording_off_and_cleared(world, host):
    world.siwc("usage", "off")
    session = host.session()
    session.run("Amber.")
    world.siwc("usage", "clear", "--yes")
    world.use(PERSONAL)
    stop_bridge(host)
    session.run("Go on.")
    assert (world.senders("Amber."), world.siwc.json("tasks")) == ({WORK}, [])
    world.siwc("tasks", "move", session.id, world.ids[PERSONAL], "--yes")
    session.run("Moved.")
    assert world.senders("Moved.") == {PERSONAL}
    world.siwc("usage", "on")


def test_a_session_with_no_record_keeps_the_account_of_its_last_reply(world, host):
    """Its history is all in a checkpoint, and its first call is a fork's."""
    session = host.session()
    session.run("Beryl. " * 3000)
    session.run("More.")
    assert session.compact().summaries == [None]
    world.use(PERSONAL)
    stop_bridge(host)
    shutil.rmtree(world.home.sessions_folder)
    session.fork().run("From the fork.")
    assert world.senders("From the fork.") == {WORK}


def test_a_fork_takes_the_account_that_its_parent_has_when_it_is_made(world, host):
    session = host.session()
    session.run("Hello.")
    before = session.fork()
    until_blocking(lambda: Provider(world.home).session_account(Root(before.id)))
    world.siwc("tasks", "move", session.id, world.ids[PERSONAL], "--yes")
    before.run("Pearl.")
    session.fork().fork().run("Quartz.")
    assert (world.senders("Pearl."), world.senders("Quartz.")) == ({WORK}, {PERSONAL})

    stop_bridge(host)
    shutil.rmtree(world.home.sessions_folder)
    world.siwc("tasks", "move", session.id, world.ids[PERSONAL], "--yes")
    before.run("With no record.")
    assert world.senders("Pearl.") == {WORK}


def test_a_pinned_folder_decides_for_new_sessions_only(world, host):
    (below := world.dsh.project / "家 home" / "notes").mkdir(parents=True)
    earlier = host.session(folder=below)
    earlier.run("Coral.")
    world.siwc("accounts", "pin", world.ids[PERSONAL], below.parent)
    earlier.run("Go on.")
    host.session(folder=below).run("Denim.")
    host.session().run("Ebony.")
    world.siwc("accounts", "unpin", below.parent)
    host.session(folder=below).run("Fawn.")
    assert [world.senders(word) for word in ("Coral.", "Denim.", "Ebony.", "Fawn.")] == [
        {WORK},
        {PERSONAL},
        {WORK},
        {WORK},
    ]


def test_nothing_goes_to_another_account_until_the_user_signs_in_or_moves_it(world, host):
    first, second = host.session(), host.session()
    for session in (first, second):
        session.run("Garnet.")
        until_blocking(
            lambda session=session: "Answer." in json.dumps(session.turns(1).data("session/title"))
        )
    world.use(PERSONAL)
    world.siwc("logout", "--account", world.ids[WORK])
    for session in (first, second):
        message = session.run("Go on.").error["message"]
        assert "Sign in again to that account" in message
        assert (session.id in message, "example.com" in message) == (True, False)
    assert (world.task(first.id, "paused").account, world.senders("Go on.")) == (world.ids[WORK], set())

    assert "siwc login --account" in world.siwc("tasks", "continue", first.id, expect=1).stderr
    asked = world.siwc("tasks", "move", first.id, world.ids[PERSONAL], stdin="n\n", expect=1)
    assert "whole history goes to that account" in asked.stderr
    assert first.run("Still there.").outcome == "SIGN_IN_REQUIRED"
    world.siwc("tasks", "move", first.id.removeprefix("session-")[:8], world.ids[PERSONAL], stdin="y\n")
    until_blocking(lambda: world.task(first.id).account == world.ids[PERSONAL])
    assert world.task(first.id).next_step == "Continue the task."
    first.run("Hazel.")

    with world.siwc.start("login", "--no-browser", "--account", world.ids[WORK]) as login:
        approve(login.stdout.readline().strip(), account=WORK)
        login.communicate()
    second.run("Ivory.")
    assert (world.senders("Hazel."), world.senders("Ivory.")) == ({PERSONAL}, {WORK})


def test_a_session_goes_on_while_the_active_account_is_signed_out(world, host):
    session = host.session()
    session.run("Jade.")
    world.use(PERSONAL)
    world.siwc("logout")
    stop_bridge(host)
    assert host.models()
    assert session.run("Go on.").text
    assert host.session().run("Khaki.").outcome == "SIGN_IN_REQUIRED"
    assert (world.senders("Jade."), world.senders("Khaki.")) == ({WORK}, set())
    with world.siwc.start("login", "--no-browser") as login:
        approve(login.stdout.readline().strip())
        login.communicate()


def test_use_all_moves_the_sessions_that_exist_and_no_later_one(world, host):
    known, unknown = host.session(), host.session()
    unknown.run("Hello.")
    stop_bridge(host)
    shutil.rmtree(world.home.sessions_folder)
    known.run("Hello.")
    world.use(PERSONAL, "--all")
    world.use(WORK)
    later = host.session()
    for session, word in ((known, "Lilac."), (unknown, "Mauve."), (later, "Navy."), (later, "Olive.")):
        session.run(word)
    assert [world.senders(word) for word in ("Lilac.", "Mauve.", "Olive.")] == [
        {PERSONAL},
        {PERSONAL},
        {WORK},
    ]
