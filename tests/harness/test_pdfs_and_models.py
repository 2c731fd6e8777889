"""Attached PDFs, and the user's models and defaults, in one running DSH."""

import json
import sys
from pathlib import Path

import pytest

from siwc_desktop.core.responses.request.omissions import Reason
from siwc_desktop.core.responses.request.pdfs import MAX_FILE_BYTES
from siwc_desktop.simulator import Reply, ToolCall
from tests.harness.test_turns import BUSY
from tests.support.commands import Siwc
from tests.support.hosts import MODEL, WebHost, command_rows, is_summary, stop_bridge
from tests.support.pdfs import damaged_pdf, files_of, reasons_of, sample_pdf
from tests.support.waiting import until_blocking

pytestmark = pytest.mark.xdist_group("dsh-pdfs")


@pytest.fixture(scope="module")
def host(shared_world):
    tapped = Path(__file__).with_name("tapped_bridge.py")
    with WebHost(
        shared_world.dsh, command_rows(shared_world.home, sys.executable, "-I", tapped, "bridge")
    ) as running:
        yield running


def test_a_pdf_reaches_the_model_at_every_step_and_in_the_summary(host, service):
    session, data = host.session(), sample_pdf(size=200_000)
    files = {
        "季度 报告 #1.PDF": data,
        "page.pdf": b"<html>",
        "large.pdf": bytes(MAX_FILE_BYTES + 1),
        "a.txt": b"a",
    }
    service.script(Reply(ToolCall("glob", {"pattern": "*"})), "It says hello.")
    assert session.run("Read these. " * 2000, files).text == "It says hello."
    first, second = service.requests("responses")
    assert files_of(first) == [("季度 报告 #1.pdf", data)]
    assert reasons_of(first) == [Reason.NOT_A_PDF.words, Reason.TOO_LARGE.words]
    assert second.body["input"][: len(first.body["input"])] == first.body["input"]
    assert "data:application/pdf" not in json.dumps(session.events)

    # The tapped bridge asks for a repeated request in full. With the saved copy gone, no step reads it again.
    [copy] = (host.dsh_home.path / "attachments").rglob("季度*")
    copy.chmod(0o600)
    copy.unlink()
    service.fail("responses", BUSY)
    assert session.run("Go on.").outcome == "completed"
    cached, full = service.requests("responses")[-2:]
    assert (json.dumps(cached.body), cached.size) == (json.dumps(full.body), full.size)
    assert session.compact().data("compaction/summary")
    summary = service.requests("responses")[-1]
    assert is_summary(summary)
    assert files_of(summary) == files_of(full) == files_of(first)


def test_a_refused_pdf_costs_no_turn_and_a_new_bridge_sends_the_same_history(host, service):
    session = host.session()
    turn = session.run(
        "Read these.", {"good.pdf": sample_pdf("Good"), "damaged.pdf": damaged_pdf("A longer text" * 9)}
    )
    assert (turn.outcome, turn.data("llm/retry")) == ("completed", [])
    assert session.run("Go on.").outcome == "completed"
    stop_bridge(host)
    assert session.run("Go on.").outcome == "completed"
    records = service.requests("responses")
    assert [each.status for each in records] == [400, 200, 200, 200]
    assert turn.notices == ["PDFs left out: damaged.pdf. " + Reason.REFUSED.words]
    accepted = records[1].body["input"]
    assert records[-1].body["input"][: len(accepted)] == accepted
    assert (files_of(records[1])[0][0], reasons_of(records[1])) == ("good.pdf", [Reason.REFUSED.words])
    assert 'damaged.pdf\\". Read that path' in json.dumps(accepted)


def test_a_summary_that_is_longer_than_a_pdfs_path_is_kept_whole(host, service):
    service.respond_with(lambda record: Reply("Summary words. " * 500 if is_summary(record) else "Fine."))
    session = host.session()
    session.run("Read this. " * 400, {"book.pdf": sample_pdf(pages=125)})
    session.run("Enough for DSH to keep only this. " * 5500)
    turn = session.run("Go on.")
    last = service.requests("responses")[-1]
    assert (turn.text, turn.summaries, files_of(last)) == ("Fine.", [None], [])
    assert json.dumps(last.body).count("Summary words.") == 500


def test_added_models_and_defaults_apply_while_dsh_runs(host, service, shared_world):
    siwc, slug = Siwc(shared_world.home), "sample-2-lyra"

    def offered(slug):
        return next((model for model in host.models() if model["id"] == slug), None)

    def sent(session):
        assert session.run("Hello.").outcome == "completed"
        body = service.requests("responses")[-1].body
        return body["model"], body["reasoning"].get("effort"), body.get("text")

    running = host.session(reasoningEffort="low")
    assert (sent(running), offered(slug)) == ((MODEL, "low", None), None)
    siwc("models", "set", MODEL, "effort=xhigh", "verbosity=high")
    until_blocking(lambda: offered(MODEL)["reasoning"]["defaultEffort"] == "xhigh")
    assert sent(running) == (MODEL, "low", {"verbosity": "high"})
    assert sent(host.session()) == (MODEL, "xhigh", {"verbosity": "high"})

    siwc("models", "add", slug, "--context", "300k")
    until_blocking(lambda: offered(slug))
    assert sent(host.session(model=slug, reasoningEffort="high")) == (slug, "high", None)
    siwc("models", "remove", slug)
    until_blocking(lambda: not offered(slug))
