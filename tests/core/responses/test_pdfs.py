import base64
import hashlib
import json

import msgspec
import pytest
from msgspec.structs import replace

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.core.responses.request import pdfs
from siwc_desktop.core.responses.request.pdfs import Reason
from siwc_desktop.core.responses.request.projection import prepare
from siwc_desktop.core.responses.transport.websocket import MAX_MESSAGE_BYTES
from siwc_desktop.core.settings import TransportMode
from siwc_desktop.core.usage.live import Host
from siwc_desktop.simulator import faults
from tests.core.responses.helpers import image, message, request, set_policy, user
from tests.support.pdfs import damaged_pdf, files_of, reasons_of, sample_pdf


class Conversation:
    """Stands in for DSH and the plugin."""

    def __init__(self, provider, simulator):
        self.provider, self.simulator = provider, simulator
        self.messages, self.stored, self.reads = [], {}, []

    def attach(self, *extra, **files):
        blocks = []
        for name, data in files.items():
            name += "" if "." in name else ".pdf"
            key = hashlib.sha256(data).hexdigest()
            self.stored[key] = data
            file = {
                "attachmentId": key,
                "name": name,
                "bytes": len(data),
                "messageId": str(len(self.messages)),
            }
            blocks.append({"type": "text", "text": f"[Saved at /files/{name}]", "file": file})
        self.messages.append(user("", *extra, *blocks, "Read this."))

    async def read(self, key):
        self.reads.append(key)
        return base64.b64encode(self.stored.get(key, b""))

    async def step(self, *, prepared=False, **options):
        """The requests that one step makes."""
        self.simulator.clear_requests()
        asked = request(*self.messages, sessionId="s", **options)
        if prepared:
            asked = replace(asked, messages=[prepare(each) for each in asked.messages])
        async for _ in self.provider._parts.attachments.stream(asked, self.read, self.provider.stream):
            pass
        return self.simulator.requests("responses")

    async def fails(self, **options):
        with pytest.raises(SiwcError) as raised:
            await self.step(**options)
        return raised.value.code


@pytest.fixture
def chat(signed_in, simulator):
    return Conversation(signed_in, simulator)


def names(record):
    return [name for name, _ in files_of(record)]


async def test_a_pdf_is_read_once_and_sent_once_and_prepared_messages_give_the_same_bytes(chat):
    data = sample_pdf()
    chat.attach(image(), **{'季度 "报告" 😀.PDF': data, "notes.txt": b"words", ".pdf": sample_pdf("Other")})
    [first] = await chat.step()
    assert files_of(first) == [('季度 "报告" 😀.pdf', data), ("file.pdf", sample_pdf("Other"))]
    kinds = [part["type"].removeprefix("input_") for part in first.body["input"][0]["content"]]
    assert kinds == ["image", "text", "text", "file", "text", "text", "text", "file", "text"]
    [again] = await chat.step(prepared=True)
    assert (json.dumps(again.body), again.size) == (json.dumps(first.body), first.size)

    chat.attach(copy=data)
    [later] = await chat.step()
    assert (later.body["input"][0], files_of(later)) == (first.body["input"][0], files_of(first))
    assert (len(chat.reads), reasons_of(later)) == (2, [])


async def test_the_newest_files_get_the_budget_and_the_rest_are_not_read(chat, monkeypatch):
    monkeypatch.setattr(pdfs, "MAX_FILE_BYTES", 5000)
    monkeypatch.setattr(pdfs, "MAX_TOTAL_BYTES", 8000)
    chat.attach(old=sample_pdf("1", size=3001))
    chat.attach(fits=sample_pdf("2", size=3000))
    chat.attach(huge=sample_pdf("3", size=5001), full=sample_pdf("4", size=5000))
    [record] = await chat.step()
    assert (names(record), len(chat.reads)) == (["fits.pdf", "full.pdf"], 2)
    assert reasons_of(record) == [Reason.NO_ROOM.value, Reason.TOO_LARGE.value]
    assert "/files/huge.pdf" in json.dumps(record.body)

    chat.attach(bad=sample_pdf("5", size=4000)[:-40])
    _, accepted = await chat.step()
    assert accepted.body["input"][:3] == record.body["input"], "a refused file displaces none"


def test_the_budget_leaves_a_websocket_message_room_for_text():
    assert pdfs.MAX_FILE_BYTES <= pdfs.MAX_TOTAL_BYTES
    assert pdfs.MAX_TOTAL_BYTES * 4 / 3 + (5 << 20) < MAX_MESSAGE_BYTES


async def test_files_that_are_no_pdfs_are_never_uploaded(chat):
    chat.attach(
        page=b"<html>Sign in</html>", empty=b"", gone=sample_pdf(), marked=b"\xef\xbb\xbf" + sample_pdf()
    )
    del chat.stored[hashlib.sha256(sample_pdf()).hexdigest()]
    for _ in range(2):
        [record] = await chat.step()
        assert names(record) == ["marked.pdf"]
        assert reasons_of(record) == [Reason.NOT_A_PDF.value] * 2 + [Reason.UNREADABLE.value]
    assert len(chat.reads) == 3


async def test_only_steps_and_summaries_on_a_model_that_sees_images_carry_files(chat):
    chat.attach(a=sample_pdf())
    [text_only] = await chat.step(model="sample-1-text")
    [title] = await chat.step(purpose="session-title")
    assert (reasons_of(text_only), files_of(title), chat.reads) == ([Reason.TEXT_ONLY.value], [], [])
    [step], [summary] = await chat.step(), await chat.step(purpose="compaction")
    assert (names(step), summary.body["input"]) == (["a.pdf"], step.body["input"])


@pytest.mark.parametrize("transport", TransportMode)
@pytest.mark.parametrize(
    ("bad", "reason"),
    [
        (damaged_pdf(), Reason.REFUSED),
        (sample_pdf().replace(b"/Root", b"/Encrypt 9 0 R/Root"), Reason.REFUSED),
        (sample_pdf(pages=200), Reason.TOO_LONG),
    ],
    ids=["damaged", "encrypted", "long"],
)
async def test_the_one_refused_file_is_found_and_not_uploaded_again(chat, transport, bad, reason):
    await chat.provider.set_transport(transport)
    chat.attach(old=sample_pdf("Old"))
    await chat.step()
    chat.attach(large=sample_pdf("Large", size=30_000), bad=bad)
    tried = await chat.step()
    assert [names(each)[1:] for each in tried] == [["large.pdf", "bad.pdf"], ["bad.pdf"], ["large.pdf"]]
    assert reasons_of(tried[-1]) == [reason.value]
    chat.messages += [message("assistant", "Yes."), user("Go on.")]
    [later] = await chat.step()
    assert later.body["input"][:2] == tried[-1].body["input"]


async def test_a_pdf_gives_way_when_the_conversation_outgrows_the_context(chat):
    chat.attach(book=sample_pdf(pages=175))
    assert [names(each) for each in await chat.step()] == [["book.pdf"]]
    chat.messages += [message("assistant", "Yes."), user("word " * 20_000)]
    assert [reasons_of(each) for each in await chat.step()] == [[], [Reason.TOO_LONG.value]]


async def test_a_service_that_takes_no_files_is_asked_once_for_each_attachment(chat, simulator):
    simulator.limits.files = False
    chat.attach(a=sample_pdf("a"), b=sample_pdf("b"))
    assert [len(files_of(each)) for each in await chat.step()] == [2, 0]
    [record] = await chat.step()
    assert reasons_of(record) == [Reason.UNSUPPORTED.value] * 2
    simulator.limits.files = True
    chat.attach(a=sample_pdf("a"))
    assert [names(each) for each in await chat.step()] == [["a.pdf"]]


async def test_a_file_that_breaks_the_users_size_limit_is_left_out(chat):
    await set_policy(chat.provider, maxRequestBytes=1 << 20)
    chat.attach(a=sample_pdf(size=1 << 20))
    [record] = await chat.step()
    assert reasons_of(record) == [Reason.REQUEST_TOO_LARGE.value]


@pytest.mark.parametrize(
    ("fault", "times", "code"),
    [
        (faults.api_error(400, "invalid_value"), 2, Code.REQUEST_REFUSED),
        (faults.api_error(400, "context_length_exceeded"), 2, Code.CONTEXT_WINDOW_EXCEEDED),
        (faults.usage_limit(), 1, Code.USAGE_LIMIT_REACHED),
    ],
)
async def test_a_file_is_not_blamed_for_another_refusal(chat, simulator, fault, times, code):
    chat.attach(a=sample_pdf())
    simulator.fail("responses", fault, times=None)
    assert (await chat.fails(), len(simulator.requests("responses"))) == (code, times)
    simulator.clear_faults()
    assert [names(each) for each in await chat.step()] == [["a.pdf"]]


async def test_a_file_that_always_breaks_the_service_is_left_out_within_dshs_retries(chat, simulator):
    chat.attach(good=sample_pdf("Good"))
    await chat.step()
    chat.attach(odd=sample_pdf("Odd"))
    simulator.fail_with(lambda record: faults.api_error(500, None) if "odd.pdf" in names(record) else None)
    assert [await chat.fails(), await chat.fails()] == [Code.SERVICE_UNAVAILABLE] * 2
    _, record = await chat.step()
    assert (names(record), reasons_of(record)) == (["good.pdf"], [Reason.KEPT_FAILING.value])


@pytest.mark.parametrize(
    "fault", [faults.api_error(503, None), faults.api_error(500, None, headers={"Retry-After": "5"})]
)
async def test_a_busy_service_is_not_asked_again_at_once_and_costs_no_file(chat, simulator, fault):
    chat.attach(a=sample_pdf())
    simulator.fail("responses", fault, times=3)
    assert [await chat.fails() for _ in range(3)] == [Code.SERVICE_UNAVAILABLE] * 3
    assert [names(each) for each in await chat.step()] == [["a.pdf"]]


async def test_a_file_that_was_accepted_is_blamed_only_for_a_second_refusal(chat, simulator):
    refusal, both = faults.api_error(400, "invalid_value"), [["a.pdf"], []]
    chat.attach(a=sample_pdf())
    await chat.step()
    simulator.fail("responses", refusal)
    assert [list(map(names, await chat.step())) for _ in range(2)] == [both, [["a.pdf"]]]
    simulator.fail_with(lambda record: refusal if names(record) else None)
    assert [list(map(names, await chat.step())) for _ in range(3)] == [both, both, [[]]]


async def test_a_summary_that_succeeds_without_its_file_is_no_failed_compaction(chat):
    chat.provider._parts.tracker.serve(Host())
    feed = chat.provider.notices()
    chat.attach(bad=damaged_pdf())
    assert [each.status for each in await chat.step(purpose="compaction")] == [400, 200]
    assert feed.poll() == []


async def test_a_request_with_files_that_cannot_be_sent_is_in_the_ledger(chat):
    chat.attach(a=sample_pdf())
    assert await chat.fails(model="retired") == Code.MODEL_UNKNOWN
    await chat.provider._parts.accounts.update(lambda stored: stored.with_grant_ended(stored.active_id))
    assert await chat.fails() == Code.SIGN_IN_REQUIRED
    await chat.provider._parts.tracker.writer.flush()
    failures = (await chat.provider.usage_overview()).failures
    assert {each.code for each in failures} == {Code.MODEL_UNKNOWN, Code.SIGN_IN_REQUIRED}


def test_nothing_that_the_plugin_sends_can_break_out_of_the_string():
    start = base64.b64encode(sample_pdf(size=3000))
    assert msgspec.json.decode(pdfs.encode_pdf(start + b'"}')).endswith('"}')
    assert pdfs.encode_pdf(b'"}') is pdfs.encode_pdf(start + b"\xff") is Reason.UNREADABLE
