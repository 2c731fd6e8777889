"""What keeps the service's prompt cache, and the cause that is given when a step misses it."""

import random

import pytest

from siwc_desktop.base.codes import Code
from siwc_desktop.core.responses.reply.chunks import UsageChunk
from siwc_desktop.core.responses.request import pdfs
from siwc_desktop.core.responses.request.conversation import AttachedFile
from siwc_desktop.core.settings import TransportMode
from siwc_desktop.core.usage.misses import MissCause
from siwc_desktop.core.usage.tracker import Tracker
from siwc_desktop.simulator import Failed, Reply, ToolCall, approve, faults
from tests.core.responses.helpers import MODEL, READ, blocks, image, message, user
from tests.support.accounts import sign_in
from tests.support.pdfs import files_of, sample_pdf

LONG = "A long start. " * 3000
LATE = {**READ, "name": "mcp__shop__find item", "deferLoading": True}
ROOT = {"id": "s"}


def addition(*tools):
    return message("developer", *({"type": "tool-addition", "toolName": tool["name"]} for tool in tools))


def listed(record):
    return [tool["name"] for namespace in record.body.get("tools", []) for tool in namespace["tools"]]


def added(record):
    items = [item for item in record.body["input"] if item["type"] == "additional_tools"]
    return [tool["name"] for item in items for namespace in item["tools"] for tool in namespace["tools"]]


def cached(chat):
    return next(each.usage.cache_read_tokens or 0 for each in chat.chunks if isinstance(each, UsageChunk))


@pytest.fixture
def misses(monkeypatch):
    found, end = [], Tracker.end

    def noted(tracker, tracked, ending):
        found.extend([ending.miss] if ending.miss else [])
        end(tracker, tracked, ending)

    monkeypatch.setattr(Tracker, "end", noted)
    return found


@pytest.fixture
async def warm(chat):
    """Past a first step of about 10,000 tokens."""
    chat.messages.append(user(image(), LONG))
    await chat.step(tools=[READ], root=ROOT)
    chat.keep()
    return chat


@pytest.mark.parametrize("transport", TransportMode)
async def test_an_added_tool_keeps_the_cache_and_can_be_called(chat, simulator, transport):
    await chat.provider.set_transport(transport)
    chat.messages.append(user(LONG))
    [before] = await chat.step(tools=[READ])
    chat.keep()
    chat.messages.append(addition(LATE))
    simulator.respond_with(lambda record: Reply(ToolCall(added(record)[0])))
    [record] = await chat.step(tools=[READ, LATE])
    assert record.body["tools"] == before.body["tools"]
    assert cached(chat) > 10_000
    assert [block["name"] for block in blocks(chat.chunks)] == [LATE["name"]]


async def test_a_tool_that_no_message_adds_is_in_the_list_and_one_that_is_gone_is_nowhere(chat):
    chat.messages += [user("Hi"), addition({"name": "gone"}), user("Well?")]
    [record] = await chat.step(tools=[READ, LATE])
    assert (len(listed(record)), added(record)) == (2, [])
    chat.messages += [addition(READ, LATE), addition(READ), user("And now?")]
    [record] = await chat.step(tools=[READ, LATE])
    assert (listed(record), len(added(record))) == ([], 2)


@pytest.mark.parametrize("inside_the_stream", [None, "invalid_value", "unknown_parameter"])
async def test_refused_additions_go_in_the_list_from_then_on(warm, simulator, misses, inside_the_stream):
    if inside_the_stream:
        refusal = Reply(Failed(inside_the_stream, "Invalid item.", "input"))
        simulator.respond_with(lambda record: refusal if added(record) else None)
    else:
        simulator.limits.additional_tools = False
    warm.messages.append(addition(LATE))
    refused, accepted = await warm.step(tools=[READ, LATE])
    assert (len(added(refused)), added(accepted), len(listed(accepted))) == (1, [], 2)
    assert warm.notice is None
    warm.keep()
    [later] = await warm.step(tools=[READ, LATE])
    assert listed(later) == listed(accepted)
    assert [miss.cause for miss in misses] == [MissCause.TOOLS]


async def test_additions_that_make_the_service_fail_do_not_end_the_session(warm):
    warm.messages.append(addition(LATE))
    warm.refuse(faults.api_error(500, "server_error"), added)
    assert {await warm.fails(tools=[READ, LATE]) for _ in range(7)} == {Code.SERVICE_UNAVAILABLE}
    _, accepted = await warm.step(tools=[READ, LATE])
    assert len(listed(accepted)) == 2


async def test_an_added_tool_with_a_refused_schema_is_the_only_one_left_out(warm, simulator):
    good, bad = ({**READ, "name": name} for name in ("good", "bad"))
    simulator.limits.refused_tools = ["bad"]
    warm.messages.append(addition(bad, good))
    *_, accepted = await warm.step(tools=[READ, bad, good])
    assert (listed(accepted), added(accepted)) == (["read"], ["good"])
    assert cached(warm) > 10_000
    assert "bad" in warm.notice.text
    warm.keep()
    [later] = await warm.step(tools=[READ, bad, good])
    assert (listed(later), added(later)) == (["read"], ["good"])


async def test_additions_that_were_accepted_are_suspected_only_at_a_second_refusal(warm, simulator):
    warm.messages.append(addition(LATE))
    await warm.step(tools=[READ, LATE])
    simulator.fail("responses", faults.api_error(400, "invalid_value"))
    assert all(map(added, await warm.step(tools=[READ, LATE])))
    simulator.limits.additional_tools = False
    await warm.step(tools=[READ, LATE])
    assert "may be the cause" in warm.notice.text
    _, accepted = await warm.step(tools=[READ, LATE])
    assert len(listed(accepted)) == 2


async def test_old_pdfs_go_in_batches(chat, monkeypatch, misses):
    monkeypatch.setattr(pdfs, "MAX_TOTAL_BYTES", 8 * 2000)
    counts = []
    for number in range(20):
        chat.attach(**{f"file{number}": sample_pdf(str(number), size=2000)})
        [record] = await chat.step()
        counts.append(len(files_of(record)))
        assert files_of(record)[-1][0] == f"file{number}.pdf"
        chat.keep()
    assert counts == [1, 2, 3, 4, 5, 6, 7, 8, 4, 5, 6, 7, 8, 4, 5, 6, 7, 8, 4, 5]
    assert [miss.cause for miss in misses] == [MissCause.IMAGES] * 3


def test_the_pdfs_that_fit_keep_the_limit_and_an_old_one_returns_only_if_it_is_attached_again():
    chance = random.Random(21)
    sizes = {str(name): chance.randrange(1, pdfs.MAX_FILE_BYTES >> chance.randrange(4)) for name in range(40)}
    files, before = [], set()
    for number in range(300):
        names = chance.sample(list(sizes), chance.choice([1, 1, 2, 5]))
        files = [AttachedFile(name, "a.pdf", sizes[name], str(number)) for name in names] + files
        fitting = pdfs.with_room(files)
        assert names[0] in fitting
        assert fitting <= before | set(names)
        assert sum(map(sizes.get, fitting)) <= pdfs.MAX_TOTAL_BYTES
        if sum(map(sizes.get, before | set(names))) <= pdfs.MAX_TOTAL_BYTES:
            assert fitting == before | set(names)
        before = fitting


async def test_a_fork_shares_the_key_but_not_the_socket(chat):
    await chat.provider.set_transport(TransportMode.WEBSOCKET)
    chat.messages.append(user(LONG))
    [parent] = await chat.step(root=ROOT)
    chat.keep()
    [fork] = await chat.step(sessionId="f", root={"id": "f", "forkOf": "s"})
    assert fork.headers["session_id"] == parent.headers["session_id"]
    [later] = await chat.step(root=ROOT)
    assert ["previous_response_id" in each.message for each in (fork, later)] == [False, True]


async def test_each_session_has_a_key_for_its_reviews(warm):
    [step] = await warm.step(root=ROOT)
    keys = []
    for task in ("s", "s", "other"):
        [review] = await warm.step(sessionId=None, taskId=task, system="REVIEW_POLICY\nYou decide.")
        keys.append(review.headers["session_id"])
    assert keys[0] == keys[1]
    assert len({*keys, step.headers["session_id"]}) == 3
    [other] = await warm.step(sessionId=None, taskId="s", system="Another plugin's call.")
    assert "session_id" not in other.headers


def rewrite(first):
    return lambda chat: chat.messages.__setitem__(0, first)


CHECKPOINT = message("user", "A checkpoint. " * 2000, source={"compactionId": "c"})


@pytest.mark.parametrize(
    ("change", "options", "cause"),
    [
        (None, {"reasoningEffort": "low"}, MissCause.EFFORT),
        (None, {"model": "sample-2.1-orion"}, MissCause.MODEL),
        (None, {"tools": [{**READ, "description": "Changed."}]}, MissCause.TOOLS),
        (rewrite(CHECKPOINT), {"tools": []}, MissCause.COMPACTION),
        (rewrite(user("[An image was here.]", LONG)), {}, MissCause.IMAGES),
        (rewrite(user(image(), LONG.upper())), {}, MissCause.EDIT),
        (lambda chat: chat.simulator.cache.expire(), {}, MissCause.UNKNOWN),
    ],
)
async def test_a_miss_names_what_changed(warm, misses, change, options, cause):
    await warm.step(tools=[READ])
    warm.keep()
    assert misses == []
    if change:
        change(warm)
    await warm.step(**{"tools": [READ], **options})
    [miss] = misses
    assert miss.cause is cause
    assert 6000 < miss.tokens < 12_500


async def test_a_move_to_another_account_is_a_cause(warm, misses):
    other = await sign_in(warm.provider, lambda url: approve(url, "pro"), new=True)
    await warm.provider.move_session("s", other.id)
    await warm.step(tools=[READ], root=ROOT)
    assert [miss.cause for miss in misses] == [MissCause.ACCOUNT]


@pytest.mark.parametrize(
    ("minutes", "effort", "restarted", "causes"),
    [
        (6, None, False, [MissCause.PAUSE]),
        (6, "low", False, [MissCause.EFFORT]),
        (31, "low", False, [MissCause.PAUSE]),
        (6, None, True, [MissCause.PAUSE]),
        # A new process does not know what else may have changed.
        (1, None, True, []),
    ],
)
async def test_a_pause_is_a_cause_also_after_a_restart(warm, misses, minutes, effort, restarted, causes):
    warm.simulator.cache.expire()
    then = warm.provider.clock() - 60 * minutes
    root = {**ROOT, "repliedAt": 1000 * then, "repliedTokens": 10_000}
    root["replied"] = {**warm.messages[-2]["source"], "model": MODEL}
    memory = warm.provider._parts.inference._memories.of("s")
    memory.last_step = None if restarted else memory.last_step._replace(at=then)
    await warm.step(tools=[READ], root=root, reasoningEffort=effort)
    assert [miss.cause for miss in misses] == causes


async def test_a_first_step_and_a_small_step_are_no_misses_but_a_summary_can_be(chat, simulator, misses):
    for text, options in (("Hi", {}), (LONG, {}), ("Sum up.", {"purpose": "compaction"})):
        assert misses == []
        chat.messages.append(user(text))
        simulator.cache.expire()
        await chat.step(**options)
    assert [(miss.cause, miss.tokens > 10_000) for miss in misses] == [(MissCause.COMPACTION, True)]


async def test_a_new_socket_is_a_cause(warm, simulator, misses):
    await warm.provider.set_transport(TransportMode.WEBSOCKET)
    for before in (None, None, warm.provider.close_idle_sockets, simulator.cache.expire):
        if before:
            before()
        await warm.step(tools=[READ])
        warm.keep()
    assert [miss.cause for miss in misses] == [MissCause.SOCKET, MissCause.SOCKET, MissCause.UNKNOWN]
