"""Whatever the cache holds, a request has the same bytes as a full send."""

import gc
import hashlib
import json
import random
import tracemalloc

import msgspec
import pytest
from msgspec.structs import replace

from siwc_desktop.base.errors import SiwcError
from siwc_desktop.core.responses.request.body import build_body
from siwc_desktop.core.responses.request.conversation import decode_request
from siwc_desktop.core.responses.request.replay import origin_of
from siwc_desktop.dsh.bridge.cache import MessageCache
from siwc_desktop.dsh.bridge.protocol import Keys
from tests.core.responses.helpers import (
    MODEL,
    ORIGIN,
    READ,
    VEGA,
    call,
    completed,
    image,
    message,
    read,
    reasoning_item,
    result,
    stored,
    text_item,
    user,
)

WORDS = ["a", "好", "😀", '"', "\\", "\n", "\t", "\0", "\u2028", "long " * 100]


class Plugin:
    """The plugin's side: it leaves out what the cache has said that it holds."""

    def __init__(self, cache):
        self.cache, self.held, self.new = cache, set(), {}

    def send(self, messages, tools=None):
        self.new = {}
        keys = Keys([self._name(each) for each in messages], [], None if tools is None else self._name(tools))
        payload = "\t".join([json.dumps({"model": MODEL, "messages": []}), *self.new.values()])
        request, change = self.cache.assemble(replace(keys, new=list(self.new)), payload.encode())
        self.held = (self.held | set(change.added)) - set(change.dropped)
        return request

    def _name(self, value):
        key = hashlib.sha256((text := json.dumps(value)).encode()).hexdigest()
        if key not in self.held:
            self.new[key] = text
        return key


def text(chance):
    return "".join(chance.choices(WORDS, k=chance.randint(1, 4)))


def content(chance):
    choices = [text(chance), text(chance), "", "Cut \ud83d", image("QUJD" * chance.randint(1, 30))]
    return chance.choices(choices, [8, 8, 2, 2, 1], k=chance.randint(0, 3))


def reply(chance):
    parts = [{"type": "output_text", "text": text(chance)}, {"type": "refusal", "refusal": text(chance)}]
    thought = reasoning_item(text(chance), text(chance)) | {"id": f"rs_{chance.randrange(5)}"}
    answer = text_item(*parts[: chance.randint(1, 2)], phase=chance.choice([None, "commentary"]))
    return stored(read(completed(*[thought, answer][chance.randrange(2) :]))[0])


def change(chance, messages):
    call_id, at = chance.choice(["call_1", "call_2", "odd id"]), chance.randrange(len(messages))
    old = messages[at]
    match chance.randrange(10):
        case 0:
            messages.append(user(*content(chance)))
        case 1 | 2:
            messages.append(reply(chance))
        case 3:
            messages.append(message("assistant", text(chance), call(call_id, chance.choice(["read", "a.b"]))))
        case 4 | 5:
            messages.append(result(call_id, *content(chance)))
        case 6:
            messages.insert(at, message(chance.choice(["system", "developer"]), text(chance), text(chance)))
        case 7:
            messages[at] = old | {"content": [*old["content"][:-1], {"type": "text", "text": text(chance)}]}
        case 8:
            del messages[at : min(at + 2, len(messages) - 1)]
        case 9:
            messages[at] = old | {"content": [block | {"offloaded": True} for block in old["content"]]}


def outcome(request, model, origin):
    try:
        return msgspec.json.encode(build_body(request, model, None, origin))
    except SiwcError as error:
        return error.code, getattr(error, "count", None)


@pytest.mark.parametrize("seed", range(20))
def test_any_history_gives_the_same_bytes_as_a_full_send(seed, monkeypatch):
    monkeypatch.setattr("siwc_desktop.core.responses.request.images.MAX_IMAGE_BYTES", 200)
    chance = random.Random(seed)
    limit = chance.choice([5000, 20_000, 1 << 20])
    plugin, sessions = Plugin(MessageCache(limit)), [[user("One")], [user("Two")]]
    for _ in range(100):
        change(chance, messages := chance.choice(sessions))
        tools = chance.choice([None, [], [READ], [READ, {"name": "b", "parameters": {"type": "array"}}]])
        if restarted := chance.random() < 0.05:
            plugin.cache = MessageCache(limit)
        request = plugin.send(messages, tools)
        assert plugin.cache.size <= limit
        if restarted:
            plugin = Plugin(MessageCache(limit))
            if request is None:
                continue
        full = decode_request(json.dumps({"model": MODEL, "messages": messages, "tools": tools}).encode())
        setting = (
            chance.choice([VEGA, VEGA, VEGA, replace(VEGA, inputs=("text",))]),
            chance.choice([ORIGIN, ORIGIN, origin_of("other", MODEL), origin_of("account", "other")]),
        )
        assert outcome(request, *setting) == outcome(full, *setting)


def test_a_known_message_is_neither_sent_nor_read_again():
    plugin = Plugin(MessageCache())
    first = plugin.send([user("One")], [READ])
    second = plugin.send([user("One"), user("Two")], [READ])
    assert list(plugin.new.values()) == [json.dumps(user("Two"))]
    assert second.messages[0] is first.messages[0]
    assert second.tools is first.tools


@pytest.mark.parametrize("bad", [{"role": "nobody"}, message("assistant", image())])
def test_what_cannot_be_prepared_is_left_for_a_full_send_to_refuse(bad):
    plugin = Plugin(MessageCache())
    assert plugin.send([user("One"), bad]) is None
    assert len(plugin.held) == 1


@pytest.mark.parametrize(
    ("keys", "payload"),
    [
        (Keys(["gone"], []), b""),
        (Keys([], ["a"]), b""),
        (Keys([], []), b"\t{}"),
        (Keys(["a"], ["a"], tools="a"), b"\t[]"),
    ],
)
def test_keys_that_do_not_fit_ask_for_a_full_send(keys, payload):
    assert MessageCache().assemble(keys, b'{"model":"m","messages":[]}' + payload)[0] is None


@pytest.mark.parametrize("length", [1, 20_000])
def test_the_limit_holds_for_real_memory(length):
    limit, answer = 300_000, reply(random.Random(0))
    plugin = Plugin(MessageCache(limit))
    tracemalloc.start()
    for number in range(200):
        words = f"{number}😀" + "x" * length
        plugin.send([message("system", words), result("call_1", words), answer | {"id": number}])
    gc.collect()  # It also empties the free lists, which are not the cache.
    with_cache = tracemalloc.get_traced_memory()[0]
    plugin.cache = None
    gc.collect()
    taken = with_cache - tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert limit / 4 < taken < limit
