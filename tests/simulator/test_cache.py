import pytest

from siwc_desktop.simulator.cache import EARLIER_ENDINGS, LIFETIME_SECONDS, PromptCache
from siwc_desktop.simulator.counting import measure
from siwc_desktop.simulator.seal import Seal
from tests.simulator.client import TOOLS, events

both_rules = pytest.mark.parametrize("rule", ["strict", "loose"])


def said(*texts):
    return [{"role": "user", "content": text} for text in texts]


def calls(count):
    """One step's parallel calls, and their results."""
    call = {"type": "function_call", "name": "read", "arguments": "{}"}
    result = {"type": "function_call_output", "output": "done"}
    return [item | {"call_id": f"c{number}"} for item in (call, result) for number in range(count)]


def prompt(*texts):
    return measure({"input": said(*texts)}, Seal("plus", "model"))


@pytest.fixture
def send(user):
    def tokens(history, key="a", **changes):
        usage = events(user.respond({"session_id": key}, input=history, **changes))[-1]["response"]["usage"]
        return usage["input_tokens"], usage["input_tokens_details"]["cached_tokens"]

    return tokens


@both_rules
def test_a_parent_and_its_forks_all_hit(simulator, send, rule):
    simulator.cache.rule = rule
    root, _ = send(said("root"))
    sizes = {}
    for name in ("one", "two", "parent"):
        sizes[name], cached = send(said("root", name))
        assert cached == root
    for name, size in sizes.items():
        assert send(said("root", name, "more"))[1] == size


@both_rules
def test_nothing_is_shared_across_keys_models_efforts_tools_or_accounts(user, send, rule):
    user.sim.cache.rule = rule
    history = said("Hello")
    size, _ = send(history)
    changes = {"key": "b", "model": "sample-2-lyra", "reasoning": {"effort": "high"}, "tools": TOOLS}
    assert [send(history, **{name: value})[1] for name, value in changes.items()] == [0, 0, 0, 0]
    assert send(history)[1] == size
    user.client_id = None
    user.sign_in("pro")
    assert send(history)[1] == 0


def test_by_default_only_the_end_of_a_request_is_written(send):
    send(said("first", "second"))
    assert send(said("first", "other"))[1] == 0


def test_the_loose_rule_finds_a_shared_start_even_inside_a_message(simulator, send):
    simulator.cache.rule = "loose"
    send(said("x" * 4000 + "one"))
    assert send(said("x" * 4000 + "two"))[1] == 7 * 128


def test_the_strict_rule_looks_back_over_twenty_messages(send):
    size, _ = send(said("root"))
    assert send(said("root", *["near"] * EARLIER_ENDINGS))[1] == size
    assert send(said("root", *["far"] * (EARLIER_ENDINGS + 1)))[1] == 0
    assert send(said("root") + calls(2 * EARLIER_ENDINGS))[1] == size


def test_a_test_can_expire_the_cache_or_turn_it_off(simulator, send):
    history = said("Hello")
    size, _ = send(history)
    simulator.cache.expire()
    assert [send(history)[1], send(history)[1]] == [0, size]
    simulator.cache.rule = "off"
    assert send(history)[1] == 0


def test_a_request_that_does_not_fit_is_not_cached(user, send):
    user.sim.limits.context_tokens = 1
    user.respond({"session_id": "a"}, input=said("Hello"))
    user.sim.limits.context_tokens = None
    assert send(said("Hello"))[1] == 0


@both_rules
def test_an_entry_lasts_from_its_last_use(rule):
    times = iter([0, LIFETIME_SECONDS, 2 * LIFETIME_SECONDS, 3 * LIFETIME_SECONDS + 1])
    cache = PromptCache(rule, clock=lambda: next(times))
    requests = prompt("root"), prompt("root", "one"), prompt("root", "two"), prompt("root", "two")
    assert [cache.read("a", each) > 0 for each in requests] == [False, True, True, False]


def test_the_least_recently_used_entry_makes_room():
    cache = PromptCache(entries=2)
    hits = [cache.read("a", prompt(text)) > 0 for text in ("one", "two", "one", "three", "one", "two")]
    assert hits == [False, False, True, False, True, False]
