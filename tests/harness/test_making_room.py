"""Sessions at their real sizes and with the default settings, which DSH's own trigger cannot finish."""

import itertools
import json
import re

import pytest

from siwc_desktop.core.provider import Provider
from siwc_desktop.simulator import Completed, Gate, Pause, Reasoning, Reply, ToolCall, faults
from tests.support.commands import Siwc
from tests.support.hosts import MODEL, Turn, WebHost, is_summary, other_provider_rows, stop_bridge
from tests.support.pdfs import files_of, sample_pdf
from tests.support.waiting import until_blocking

pytestmark = pytest.mark.xdist_group("dsh-making-room")

LARGE = "sample-2.1-orion"


@pytest.fixture(scope="module")
def host(shared_world):
    (shared_world.dsh.project / "notes.txt").write_text("A line of notes.\n" * 60)
    with WebHost(shared_world.dsh, other_provider_rows(shared_world.dsh)) as running:
        yield running


@pytest.fixture(autouse=True)
def defaults(service):
    service.respond_with(answer_or_summarize)
    yield
    service.limits.context_tokens = None


@pytest.fixture
def siwc(shared_world, host):
    """A new bridge tells DSH of a change at once. A running one takes half a second."""

    def run(*arguments):
        Siwc(shared_world.home)(*arguments)
        stop_bridge(host)

    yield run
    run("policy", "reset")


def facts_in(record):
    return sorted(set(re.findall(r"fact-\d+", json.dumps(record.body["input"]))))


def answer_or_summarize(record):
    return f"## Facts\n{' '.join(facts_in(record))}" if is_summary(record) else "Answer."


def work_for(service, steps, reasoning_tokens):
    numbers = itertools.count()

    def respond(record):
        if is_summary(record) or next(numbers) >= steps:
            return answer_or_summarize(record)
        return Reply(Reasoning(tokens=reasoning_tokens), ToolCall("read", {"file_path": "notes.txt"}))

    service.respond_with(respond)


def fill(session, thousands):
    """In messages of 20,000 tokens. Gives the facts that they hold."""
    facts = [f"fact-{number:02}" for number in range(thousands // 20)]
    for fact in facts:
        assert session.run(f"{fact} {'Old words.' * 8000}").text
    return facts


def paid_summaries(service):
    return [each for each in service.requests("responses") if is_summary(each) and each.usage]


def ledger(world):
    return Provider(world.home).open_ledger().today().compactions


def test_hidden_reasoning_counts_and_one_summary_makes_room(host, service):
    work_for(service, 170, 1500)
    turn = host.session().send("Work.")(300)
    assert (turn.text, turn.summaries, len(paid_summaries(service))) == ("Answer.", [None], 1)
    assert max(each.usage["input_tokens"] for each in service.requests("responses")) < 202_000


def test_a_checkpoint_prunes_the_long_results_that_the_model_has_read(host, service):
    lines = [f"Line {number} of a long file." for number in range(1000)]
    (host.dsh_home.project / "long.txt").write_text("\n".join(lines))
    read = ToolCall("read", {"file_path": "long.txt"})
    session = host.session()
    fill(session, 160)
    service.script(Reply(Reasoning(tokens=15_000), read), Reply(Reasoning(tokens=15_000), read))
    assert session.run("Read it twice.").summaries == [None]
    *_, before, summary, after = service.requests("responses")
    results = [json.dumps(item) for item in after.body["input"] if "output" in item]
    assert [lines[500] in each for each in results] == [False, True]
    assert lines[0] in results[0]
    assert is_summary(summary)
    assert lines[500] in json.dumps(before.body["input"])
    assert session.run("Go on.").summaries == []
    usage = service.requests("responses")[-1].usage
    assert usage["input_tokens_details"]["cached_tokens"] == after.usage["input_tokens"]


def test_a_pdfs_pages_count_and_the_ledger_has_only_the_kept_checkpoint(host, shared_world, service):
    work_for(service, 60, 500)
    session = host.session()
    before = ledger(shared_world)
    turn = session.send("Read it.", {"book.pdf": sample_pdf(pages=110)})(300)
    assert (turn.text, turn.summaries, len(paid_summaries(service))) == ("Answer.", [None], 1)
    until_blocking(lambda: ledger(shared_world) == before + 1)


def test_a_pdf_that_fits_after_a_compaction_is_read(host, service):
    session = host.session()
    facts = fill(session, 180)
    turn = session.run("Read it.", {"paper.pdf": sample_pdf(pages=70)})
    last = service.requests("responses")[-1]
    assert (turn.text, turn.notices, turn.summaries) == ("Answer.", [], [None])
    assert ([name for name, _ in files_of(last)], facts_in(last)) == (["paper.pdf"], facts)


def test_a_history_too_large_for_the_new_model_is_summarized_on_the_old_one(host, siwc, service):
    siwc("policy", "set", "compactAtTokens=0")
    session = host.session(model=LARGE)
    facts = fill(session, 340)
    assert not paid_summaries(service)
    session.select(MODEL)
    assert session.run("Go on.").text
    assert [each.body["model"] for each in paid_summaries(service)] == [LARGE]
    assert facts_in(service.requests("responses")[-1]) == facts


def test_a_retired_models_history_is_summarized_in_pieces(host, siwc, service):
    siwc("policy", "set", "compactAtTokens=0")
    session, catalog = host.session(model=LARGE), service.catalog
    facts = fill(session, 340)
    service.catalog = {"models": [each for each in catalog["models"] if each["slug"] != LARGE]}
    try:
        session.select(MODEL)
        assert session.run("Go on.").text
    finally:
        service.catalog = catalog
        siwc("models")
    assert [each.body["model"] for each in paid_summaries(service)] == [MODEL] * 2
    assert facts_in(service.requests("responses")[-1]) == facts


def test_another_providers_history_is_summarized_in_pieces(host, service):
    session = host.session(model="fine", provider="other")
    facts = fill(session, 180)
    session.select("sample-1-text")
    assert session.run("Go on.").text
    assert len(paid_summaries(service)) == 2
    assert facts_in(service.requests("responses")[-1]) == facts


def test_a_service_that_takes_less_than_its_catalog_says_gets_pieces(host, shared_world, service):
    session = host.session()
    facts = fill(session, 160)
    before = ledger(shared_world)
    service.limits.context_tokens = 60_000
    assert session.run("Go on.").text
    assert facts_in(service.requests("responses")[-1]) == facts
    assert sum(each.usage["input_tokens"] for each in paid_summaries(service)) < 1.3 * 160_000
    until_blocking(lambda: ledger(shared_world) == before + 1)


def test_a_long_pdf_does_not_cut_the_rest_into_small_pieces(host, service):
    session = host.session(model="fine", provider="other")
    for number in range(60):
        files = {"book.pdf": sample_pdf(pages=200)} if number == 25 else None
        session.run(f"fact-{number:02} {'Some words. ' * 330}", files)
    session.select(MODEL)
    assert session.run("Go on.").text
    assert len(paid_summaries(service)) <= 5
    assert len(facts_in(service.requests("responses")[-1])) == 60


def test_instructions_are_listed_and_withdrawn_in_the_first_piece_too(host, service):
    def summarize(record):
        said = json.dumps(record.body["input"][:-1])
        standing = [f"- {rule}" for rule in re.findall(r"Rule: (Use \w+\.)", said)]
        withdrawn = ["> Use tabs."] if "Forget the tabs" in said else []
        return "\n".join(["## Standing instructions", *standing, "## Withdrawn instructions", *withdrawn])

    service.respond_with(lambda record: summarize(record) if is_summary(record) else "Answer.")
    session = host.session()
    session.run("Rule: Use tabs. " + "Old words. " * 1000)
    assert session.compact().summaries == [None]
    session.run("Forget the tabs. Rule: Use spaces.")
    fill(session, 160)
    service.limits.context_tokens = 100_000
    assert session.run("Go on.").text
    sent = json.dumps(service.requests("responses")[-1].body["input"])
    assert re.findall(r"> Use \w+", sent) == ["> Use spaces"]


def test_a_declined_message_takes_an_earlier_one_along_only_at_the_second_refusal(host, service, monkeypatch):
    def after(first, second):
        session = host.session()
        service.fail("responses", faults.usage_limit())
        session.run(first)
        outcomes = [session.run(text).outcome for text in (second, "fact-03", "fact-04")]
        return outcomes.count("CONTENT_REFUSED"), facts_in(service.requests("responses")[-1])

    monkeypatch.setattr(service.limits, "refused_words", ["forbidden"])
    assert after("fact-01", "fact-02 forbidden") == (1, ["fact-01", "fact-03", "fact-04"])
    assert after("fact-01 forbidden", "fact-02") == (2, ["fact-04"])


def test_a_progress_note_does_not_keep_another_provider_going(host, service):
    session = host.session()
    service.script(Reply(Pause(until=(gate := Gate())), "Working on it.", Completed(end_turn=False)))
    ended = session.send("Do it.")
    gate.wait_reached()
    session.select("fine", "other")
    gate.release()
    assert len(ended().data("assistant/message")) == 2


def summary_that_waits(host, service):
    session = host.session()
    facts = fill(session, 200)
    service.fail("responses", faults.rate_limit(900))
    ended = session.send("fact-77")
    until_blocking(session.rows)
    assert is_summary(service.requests("responses")[-1])
    return session, ended, [*facts, "fact-77"]


def test_a_message_outlives_a_stop_during_its_summary(host, service):
    session, ended, facts = summary_that_waits(host, service)
    session.cancel()
    assert ended().outcome == "aborted"
    assert session.run("Go on.").text
    assert facts_in(service.requests("responses")[-1]) == facts


def test_a_message_outlives_a_restart_during_its_summary(shared_world, service):
    with WebHost(shared_world.dsh) as first:
        session, _, facts = summary_that_waits(first, service)
    with WebHost(shared_world.dsh) as second:
        second.resume(session.id).send("fact-78")
        until_blocking(lambda: facts_in(service.requests("responses")[-1]) == [*facts, "fact-78"])


def test_another_provider_takes_over_from_a_summary_that_waits(host, service):
    session, ended, _ = summary_that_waits(host, service)
    session.select("fine", "other")
    assert ended().outcome == "aborted"
    until_blocking(lambda: Turn(session.events).data("turn/end")[-1]["reason"]["kind"] == "completed")
    whole = Turn(session.events)
    assert (whole.text, "fact-77" in json.dumps(whole.data("user/message"))) == ("Other answer.", True)


def test_no_summary_is_asked_of_a_model_that_the_user_has_left(host, service):
    session = host.session()
    fill(session, 200)
    session.select("fine", "other")
    assert (session.run("Go on.").text, paid_summaries(service)) == ("Other answer.", [])


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("A pasted log. " * 100_000, "MESSAGE_TOO_LARGE"),
        ("很长的日志。" * 70_000, "MESSAGE_TOO_LARGE"),
        ("A forbidden subject.", "CONTENT_REFUSED"),
    ],
    ids=["too large", "too large in Chinese", "declined"],
)
def test_a_withdrawn_message_stays_out_of_forks_and_of_a_new_bridge(host, service, monkeypatch, text, code):
    monkeypatch.setattr(service.limits, "refused_words", ["forbidden"])
    session = host.session()
    assert session.run("fact-01 " + "Old words. " * 2000).text
    turn = session.run(f"fact-02 {text}")
    assert (turn.outcome, turn.notices[0].startswith("A message is left out.")) == (code, True)
    stop_bridge(host)
    for each in (session, session.fork()):
        assert each.run("fact-03").text
        assert facts_in(service.requests("responses")[-1]) == ["fact-01", "fact-03"]
    assert not paid_summaries(service)


@pytest.mark.parametrize("size", [50_000, 70_000])
def test_a_context_that_is_too_small_for_dshs_trigger_is_compacted_when_nearly_full(
    host, siwc, service, size
):
    siwc("models", "set", MODEL, f"context={size}")
    try:
        work_for(service, 40, 1500)
        assert host.session().run("Work.").text
    finally:
        siwc("models", "set", MODEL, "context=")
    assert 1 <= len(paid_summaries(service)) <= 2
    assert max(each.usage["input_tokens"] for each in service.requests("responses")) < size


def test_the_default_trigger_gives_way_to_a_context_size_and_both_to_the_setting(host, siwc, service):
    def summaries_in(thousands):
        service.clear_requests()
        fill(host.session(model=LARGE), thousands)
        return len(paid_summaries(service))

    assert summaries_in(240) == 1
    siwc("models", "set", LARGE, "context=400000")
    try:
        assert summaries_in(240) == 0
        siwc("policy", "set", "compactAtTokens=50000")
        assert summaries_in(80) == 1
    finally:
        siwc("models", "set", LARGE, "context=")
