"""The saver, inside the real DSH."""

import pytest

from siwc_desktop.dsh.host.profile_files import read_profile
from siwc_desktop.dsh.plugin.changes import carry_out, plan_search
from siwc_desktop.simulator import Reply, ToolCall, WebSearch, faults
from tests.support.catalogs import LUNA, SOL, with_rates
from tests.support.commands import Siwc
from tests.support.hosts import Turn, WebHost, is_summary, is_title, stop_bridge
from tests.support.waiting import until_blocking

pytestmark = pytest.mark.xdist_group("dsh-saver")


@pytest.fixture(scope="module")
def host(shared_world):
    home, dsh = shared_world.home, shared_world.dsh
    with_rates(shared_world.simulator)
    Siwc(home)("models")
    carry_out(home, plan_search(home, read_profile(dsh.profile("web")), True))
    rows = [{"insert": [{"id": "auto-review", "name": "@deepseek-ai/dsh-experimental-auto-review"}]}]
    with WebHost(dsh, rows, titles=True) as running:
        yield running


@pytest.fixture
def siwc(shared_world, host):
    run = Siwc(shared_world.home)
    yield run
    run("models", "saver", "off")


def kind_of(record):
    if record.body.get("tools") == [{"type": "web_search"}]:
        return "search"
    if record.body.get("instructions", "").startswith("REVIEW_POLICY"):
        return "review"
    return "title" if is_title(record) else "summary" if is_summary(record) else "step"


def respond(record):
    history = str(record.body["input"])
    if kind_of(record) == "step" and "Look it up." in history and "function_call_output" not in history:
        return Reply(ToolCall("web_search", {"queries": ["cats"]}))
    return {
        "search": Reply(WebSearch("cats", ["https://example.com/"]), "Cats purr."),
        "review": '{"risk":"low","decision":"allow"}',
        "title": "About cats",
        "summary": "## Facts\nCats purr.",
        "step": "Done.",
    }[kind_of(record)]


def work(host, service):
    """Gives a session with a title and a reviewed search, and which model answered each kind of call."""
    service.clear_requests()
    service.respond_with(respond)
    session = host.session(model=SOL)
    assert session.run("Please help me with some cats. " * 100).text == "Done."
    until_blocking(
        lambda: "About cats" in [each["title"] for each in Turn(session.events).data("session/title")]
    )
    session.command("/permission auto")
    assert session.run("Look it up.").text == "Done."
    records = service.requests("responses")
    assert "Cats purr." in str(records[-1].body["input"][-1])
    return session, {(kind_of(each), each.body["model"]) for each in records if each.status == 200}


def on_models(**models):
    return set((dict.fromkeys(("step", "title", "search", "review"), SOL) | models).items())


def verbosities(service):
    steps = (each for each in service.requests("responses") if kind_of(each) == "step")
    return {each.body.get("text", {}).get("verbosity") for each in steps}


def test_side_calls_move_and_answers_shorten_until_it_is_off(host, siwc, service):
    def requests_on_luna():
        groups = siwc.json("usage", "--by", "model")["groups"]
        return sum(each["requests"] for each in groups if LUNA in each.values())

    before = requests_on_luna()
    siwc("models", "saver", "on")
    session, answered = work(host, service)
    assert (answered, verbosities(service)) == (on_models(title=LUNA, search=LUNA, review=LUNA), {"low"})
    until_blocking(lambda: requests_on_luna() == before + 3)
    [task] = until_blocking(
        lambda: [each for each in siwc.json("tasks") if (each["id"], each["state"]) == (session.id, "done")]
    )
    assert task["model"] == SOL

    siwc("models", "saver", "off", "reviews")
    assert work(host, service)[1] == on_models(title=LUNA, search=LUNA)
    siwc("models", "saver", "off")
    assert (work(host, service)[1], verbosities(service)) == (on_models(), {None})


def test_a_refused_model_costs_the_session_nothing(host, siwc, service):
    siwc("models", "saver", "on")
    refusal = faults.api_error(404, "model_not_found")
    service.fail_with(
        lambda each: refusal if each.is_for("responses") and each.body["model"] == LUNA else None
    )
    assert work(host, service)[1] == on_models()
    refused = [kind_of(each) for each in service.requests("responses") if each.status == 404]
    assert sorted(refused) == ["review", "search", "title"]
    stop_bridge(host)  # It would remember the refusals.


def test_compaction_starts_at_120_000_until_it_is_off(host, siwc, service):
    def sizes_summarized(switch):
        siwc("models", "saver", switch)
        stop_bridge(host)  # A new bridge tells DSH of a change at once.
        service.clear_requests()
        session = host.session(model=SOL)
        for _ in range(8):
            assert session.run("Old words." * 8000).text  # 20,000 tokens.
        size, sizes = 0, []
        for record in service.requests("responses"):
            if kind_of(record) == "step":
                size = record.usage["input_tokens"]
            elif kind_of(record) == "summary":
                sizes.append(size)
        return sizes

    service.respond_with(respond)
    [size] = sizes_summarized("on")
    assert 100_000 <= size < 140_000
    assert sizes_summarized("off") == []
