"""PDFs, and each kind of item that a request of DSH may go without."""

import base64
import hashlib
import json
import random
from contextlib import aclosing

import msgspec
import pytest

from siwc_desktop.base.codes import Code
from siwc_desktop.core.provider import Provider
from siwc_desktop.core.responses.recovery import MAX_SENDS
from siwc_desktop.core.responses.request import pdfs
from siwc_desktop.core.responses.request.omissions import Reason
from siwc_desktop.core.responses.transport.websocket import MAX_MESSAGE_BYTES
from siwc_desktop.core.settings import TransportMode
from siwc_desktop.core.usage.live import Host
from siwc_desktop.simulator import Reasoning, Reply, faults
from tests.core.responses.helpers import READ, image, message, set_policy, user
from tests.support.pdfs import damaged_pdf, files_of, images_of, reasons_of, sample_pdf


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
    chat.attach(
        fits=sample_pdf("2", size=3000), huge=sample_pdf("3", size=5001), full=sample_pdf("4", size=5000)
    )
    [record] = await chat.step()
    assert (names(record), len(chat.reads)) == (["fits.pdf", "full.pdf"], 2)
    assert reasons_of(record) == [Reason.NO_ROOM.words, Reason.TOO_LARGE.words]
    assert "/files/huge.pdf" in json.dumps(record.body)

    chat.attach(bad=sample_pdf("5", size=4000)[:-40])
    _, accepted = await chat.step()
    assert accepted.body["input"][:2] == record.body["input"], "a refused file displaces none"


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
        assert reasons_of(record) == [Reason.NOT_A_PDF.words] * 2 + [Reason.UNREADABLE.words]
    assert len(chat.reads) == 4, "only the one that could not be read is tried again"


async def test_only_steps_and_summaries_on_a_model_that_sees_images_carry_files(chat):
    chat.attach(a=sample_pdf())
    [text_only] = await chat.step(model="sample-1-text")
    [title] = await chat.step(purpose="session-title")
    assert (reasons_of(text_only), files_of(title), chat.reads) == ([Reason.TEXT_ONLY.words], [], [])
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
    chat.messages.append(message("assistant", "Yes."))
    chat.attach(large=sample_pdf("Large", size=30_000), bad=bad)
    tried = await chat.step()
    assert [names(each)[1:] for each in tried] == [["large.pdf", "bad.pdf"], ["bad.pdf"], ["large.pdf"]]
    assert reasons_of(tried[-1]) == [reason.words]
    chat.messages += [message("assistant", "Yes."), user("Go on.")]
    [later] = await chat.step()
    assert later.body["input"][:3] == tried[-1].body["input"]


async def test_an_overflow_goes_to_compaction_first_and_only_then_blames_a_pdf(chat):
    chat.attach(book=sample_pdf(pages=175))
    await chat.step()
    chat.messages += [message("assistant", "Yes."), user("word " * 20_000)]
    assert await chat.fails(mayCompact=True) == Code.CONTEXT_WINDOW_EXCEEDED
    assert len(chat.simulator.requests("responses")) == 1
    assert [reasons_of(each) for each in await chat.step()] == [[], [Reason.TOO_LONG.words]]


async def test_a_service_that_takes_no_files_is_asked_again_only_for_a_new_attachment(chat, simulator):
    simulator.limits.files = False
    chat.attach(a=sample_pdf("a"), b=sample_pdf("b"))
    assert reasons_of(await settle(chat)) == [Reason.REFUSED.words] * 2
    simulator.limits.files = True
    chat.attach(a=sample_pdf("a"))
    assert [names(each) for each in await chat.step()] == [["a.pdf"]]


async def test_a_file_that_breaks_the_users_size_limit_is_left_out(chat):
    await set_policy(chat.provider, maxRequestBytes=1 << 20)
    chat.attach(a=sample_pdf(size=1 << 20))
    [record] = await chat.step()
    assert reasons_of(record) == [Reason.TOO_MUCH.words]


@pytest.mark.parametrize(
    ("fault", "times", "code"),
    [
        (faults.api_error(400, "invalid_value"), 3, Code.REQUEST_REFUSED),
        (faults.api_error(400, "context_length_exceeded"), 2, Code.CONTEXT_WINDOW_EXCEEDED),
        (faults.usage_limit(), 1, Code.USAGE_LIMIT_REACHED),
        (faults.api_error(500, None), 1, Code.SERVICE_UNAVAILABLE),
        (faults.api_error(503, None), 1, Code.SERVICE_UNAVAILABLE),
    ],
)
async def test_a_file_is_not_blamed_for_another_fault_however_often_it_comes(
    chat, simulator, fault, times, code
):
    chat.attach(a=sample_pdf())
    simulator.fail("responses", fault, times=None)
    for _ in range(4):
        assert (await chat.fails(), len(simulator.requests("responses"))) == (code, times)
    simulator.clear_faults()
    assert ([names(each) for each in await chat.step()], chat.notice) == ([["a.pdf"]], None)


async def test_a_refusal_that_does_not_come_again_costs_nothing(chat, simulator):
    chat.attach(a=sample_pdf())
    simulator.fail("responses", faults.api_error(400, "invalid_value"))
    assert ([names(each) for each in await chat.step()], chat.notice) == ([["a.pdf"]] * 2, None)


def icon(number, size=30):
    data = base64.b64encode(random.Random(number).randbytes(size)).decode()
    return image(
        data, attachment=image()["attachment"] | {"attachmentId": f"sha256:{number}", "name": f"{number}.png"}
    )


def tool(name):
    return READ | {"name": name}


def tools_of(record):
    return [each["name"] for group in record.body.get("tools", ()) for each in group["tools"]]


async def too_many_images(chat):
    chat.simulator.limits.images = 50
    chat.messages.append(user(*map(icon, range(52))))
    return "Images left out: 0.png, 1.png, 2.png, 3.png, 4.png and 21 more."


async def too_many_bytes(chat):
    chat.simulator.limits.body_bytes = 1 << 20
    chat.messages.append(user(*(icon(number, 400_000) for number in range(3))))
    return "Images left out: 0.png."


async def a_refused_image(chat):
    chat.messages += [user(icon(0)), message("assistant", "Yes."), user(icon(1), icon(2))]
    refusal = faults.api_error(400, "invalid_image", "The image data you provided is not valid.")
    chat.refuse(refusal, lambda sent: icon(2)["data"] in "".join(images_of(sent)))
    return "Images left out: 2.png."


async def a_refused_pdf(chat):
    chat.attach(good=sample_pdf(), bad=damaged_pdf())
    return "PDFs left out: bad.pdf."


async def a_refused_tool(chat):
    chat.simulator.limits.refused_tools = {"mcp__shop__find"}
    chat.messages.append(user("Hi"))
    return "Tools left out: mcp__shop__find."


async def reasoning_that_cannot_be_verified(chat):
    chat.simulator.script(Reply(Reasoning(), "Yes."))
    chat.messages.append(user("Hi"))
    await chat.step()
    chat.keep()
    sealed = chat.messages[1]["source"]["replayState"]["blocks"][0]["encrypted"]
    refusal = faults.api_error(400, None, "The encrypted content gAAA could not be verified.")
    chat.refuse(refusal, lambda sent: sealed in json.dumps(sent.body))
    return "The model's earlier hidden reasoning is left out."


@pytest.mark.parametrize(
    "cause",
    [
        too_many_images,
        too_many_bytes,
        a_refused_image,
        a_refused_pdf,
        a_refused_tool,
        reasoning_that_cannot_be_verified,
    ],
)
async def test_each_kind_is_left_out_announced_once_and_stays_out_after_a_restart(chat, cause):
    tools = [READ, tool("mcp__mail__send"), tool("mcp__shop__find"), tool("mcp__shop__pay")]
    words = await cause(chat)
    *refused, accepted = await chat.step(tools=tools)
    assert 0 < len(refused) < MAX_SENDS
    assert chat.notice.text.startswith(words)
    chat.keep()
    async with aclosing(Provider(chat.provider.home)) as chat.provider:
        [later] = await chat.step(tools=tools)
    assert later.body["input"][: len(accepted.body["input"])] == accepted.body["input"]
    assert (later.body["tools"], chat.notice) == (accepted.body["tools"], None)


async def test_the_sends_of_a_step_are_bounded_and_a_vain_search_leaves_nothing_out(chat, simulator):
    tools = [tool(f"mcp__server{number}__run") for number in range(30)]
    chat.attach(*map(icon, range(30)), a=sample_pdf())
    simulator.fail("responses", faults.api_error(400, None), times=None)
    assert await chat.fails(tools=tools) == Code.REQUEST_REFUSED
    assert len(simulator.requests("responses")) == MAX_SENDS
    simulator.clear_faults()
    [record] = await chat.step(tools=tools)
    assert (len(images_of(record)), len(tools_of(record)), names(record), chat.notice) == (
        30,
        30,
        ["a.pdf"],
        None,
    )


async def settle(chat, **options):
    """Steps until one needs a single send, as a session would go on. Gives that one."""
    for _ in range(6):
        *refused, accepted = await chat.step(**options)
        chat.keep()
        if not refused:
            return accepted
    pytest.fail("the search does not end")


@pytest.mark.parametrize(("good", "bad"), [(8, 1), (1, 2), (20, 2)])
async def test_later_steps_narrow_a_wide_guess_to_the_refused_files(chat, good, bad):
    files = {f"good{number}": sample_pdf(str(number)) for number in range(good)}
    files |= {f"bad{number}": damaged_pdf(str(number)) for number in range(bad)}
    chat.attach(**dict(random.Random(1).sample(list(files.items()), len(files))))
    assert sorted(names(await settle(chat))) == sorted(f"good{number}.pdf" for number in range(good))


@pytest.mark.parametrize(
    ("code", "culprit"), [(None, "mcp__server6__run"), ("invalid_function_parameters", "own3")]
)
async def test_later_steps_narrow_a_wide_guess_to_the_refused_tool(chat, code, culprit):
    offered = [name.format(number) for name in ("own{}", "mcp__server{}__run") for number in range(8)]
    chat.messages.append(user(icon(0)))
    chat.refuse(faults.api_error(400, code), lambda sent: culprit in tools_of(sent))
    last = await settle(chat, tools=list(map(tool, offered)))
    assert (set(offered) - set(tools_of(last)), len(images_of(last))) == ({culprit}, 1)


async def test_two_causes_of_one_vague_refusal_are_both_found(chat):
    chat.attach(icon(1), icon(2), spec=sample_pdf())
    chat.refuse(
        faults.api_error(400, "invalid_value"),
        lambda sent: icon(2)["data"] in "".join(images_of(sent)) or "mcp__shop__find" in tools_of(sent),
    )
    last = await settle(chat, tools=[READ, tool("mcp__shop__find"), tool("mcp__mail__send")])
    assert (tools_of(last), len(images_of(last)), names(last)) == (
        ["read", "mcp__mail__send"],
        1,
        ["spec.pdf"],
    )


@pytest.mark.parametrize("times", [2, 3])
async def test_what_a_passing_refusal_took_comes_back_and_is_announced_each_time(chat, simulator, times):
    chat.attach(icon(0), a=sample_pdf())
    for _ in range(2):
        simulator.fail("responses", faults.api_error(400, None), times=times)
        await chat.step(tools=[READ, tool("mcp__shop__find")])
        assert Reason.SUSPECTED.words in chat.notice.text
        chat.keep()
        [record] = await chat.step(tools=[READ, tool("mcp__shop__find")])
        assert (len(images_of(record)), names(record), len(tools_of(record))) == (1, ["a.pdf"], 2)
        chat.keep()


async def test_a_refused_file_does_not_just_make_room_for_the_next(chat, monkeypatch):
    monkeypatch.setattr(pdfs, "MAX_TOTAL_BYTES", 8000)
    chat.attach(**{name: sample_pdf(name, size=5000)[:-40] for name in "abc"})
    assert reasons_of(await settle(chat)) == [Reason.REFUSED.words] * 3


async def test_a_file_that_always_makes_the_service_fail_is_left_out_in_the_end(chat):
    chat.attach(a=sample_pdf())
    chat.refuse(faults.api_error(500, None), files_of)
    for reason in (Reason.SUSPECTED, Reason.REFUSED):
        assert [await chat.fails() for _ in range(7)] == [Code.SERVICE_UNAVAILABLE] * 7
        assert reasons_of((await chat.step())[-1]) == [reason.words]
        chat.keep()
    assert len(await chat.step()) == 1


async def test_a_larger_model_gets_the_file_that_was_too_long(chat):
    chat.attach(book=sample_pdf(pages=200))
    assert names(await settle(chat)) == []
    assert [names(each) for each in await chat.step(model="sample-2.1-orion")] == [["book.pdf"]]


async def test_a_summary_that_overflows_takes_no_file_from_the_steps(chat, simulator):
    chat.attach(a=sample_pdf(pages=100))
    simulator.limits.context_tokens = 100_000
    assert names((await chat.step(purpose="compaction-piece"))[-1]) == []
    simulator.limits.context_tokens = None
    assert [names(each) for each in await chat.step()] == [["a.pdf"]]


async def test_a_body_limit_goes_to_compaction_before_a_new_file_is_left_out(chat, simulator):
    simulator.limits.body_bytes = 1 << 20
    chat.messages += [user(icon(0, 400_000)["data"]), message("assistant", "Yes.")]
    chat.attach(new=sample_pdf(size=700_000))
    assert await chat.fails(mayCompact=True) == Code.REQUEST_TOO_LARGE
    assert reasons_of((await chat.step())[-1]) == [Reason.TOO_MUCH.words]


@pytest.mark.parametrize(("limit", "count", "kept"), [(10, 11, 6), (50, 210, 27)])
async def test_any_limit_on_images_takes_the_oldest(chat, simulator, limit, count, kept):
    simulator.limits.images = limit
    chat.messages.append(user(*map(icon, range(count))))
    sent = images_of((await chat.step())[-1])
    assert (len(sent), icon(count - 1)["data"] in sent[-1]) == (kept, True)


@pytest.mark.parametrize("fault", [faults.api_error(503, "server_is_overloaded"), faults.cloudflare(503)])
async def test_an_overload_is_not_taken_for_the_size_of_a_plain_body_that_has_worked(chat, simulator, fault):
    simulator.limits.zstd = False
    chat.attach(a=sample_pdf(size=1_000_000))
    await chat.step()
    simulator.fail("responses", fault)
    assert await chat.fails() == Code.SERVICE_UNAVAILABLE
    assert [names(each) for each in await chat.step()] == [["a.pdf"]]


async def test_a_corrected_tool_gets_a_new_try(chat, simulator):
    await a_refused_tool(chat)
    await chat.step(tools=[READ, tool("mcp__shop__find")])
    chat.keep()
    simulator.limits.refused_tools = ()
    [record] = await chat.step(tools=[READ, tool("mcp__shop__find") | {"description": "Corrected."}])
    assert tools_of(record) == ["read", "mcp__shop__find"]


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
