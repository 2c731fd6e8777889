import asyncio

import msgspec
import pytest

from siwc_desktop.base.errors import SiwcError
from siwc_desktop.core.catalog.models import Effort, Model
from siwc_desktop.core.responses.search import retries
from siwc_desktop.core.responses.search.query import Query, decode_query, search_body, search_request
from siwc_desktop.core.usage.reports import Split
from siwc_desktop.simulator import (
    Completed,
    Drop,
    Event,
    Failed,
    Pause,
    Reasoning,
    Refusal,
    Reply,
    Text,
    ToolCall,
    Usage,
    WebSearch,
    faults,
)
from tests.core.responses.helpers import MODEL, code_of, failure, request, set_policy
from tests.support.waiting import until

A, B, C = (f"https://{name}.example/" for name in "abc")
FOUND = WebSearch("cats", [A, "ftp://d.example/", B, C])
ANSWER = Text(f"They purr ([B]({B}?utm_source=openai)).", citations={B: "All about cats"})


@pytest.fixture(autouse=True)
def _short_delays(monkeypatch):
    monkeypatch.setattr(retries, "FIRST_PAUSE_SECONDS", 0.001)


async def refusal(provider):
    with pytest.raises(SiwcError) as raised:
        await provider.search(Query("cats"))
    return raised.value


async def test_a_search_gives_the_answer_then_the_cited_pages_then_the_others(signed_in, simulator):
    steps = Reasoning(), Text("I will look.", "commentary"), FOUND, ANSWER
    for filled in (False, True):
        simulator.script(Reply(*steps, Completed(filled_output=filled)))
        assert msgspec.to_builtins(await signed_in.search(Query("cats", 2, MODEL))) == {
            "type": "search-result",
            "content": f"They purr ([B]({B})).",
            "sources": [{"url": B, "title": "All about cats"}, {"url": A}],
            "truncated": True,
        }
    record = simulator.requests("responses")[-1]
    assert (record.body["model"], record.body["reasoning"]) == (MODEL, {"effort": "low"})
    assert "session_id" not in record.headers

    for model in (None, "retired"):
        assert (await signed_in.search(Query("cats", model=model))).sources
        assert simulator.requests("responses")[-1].body["model"] == signed_in.cached_catalog().models[0].slug


async def test_a_search_counts_in_usage_under_its_own_purpose(signed_in, simulator):
    simulator.script(Reply(FOUND, ANSWER, usage=Usage(9000, 70)))
    await signed_in.search(Query("cats"))
    await signed_in._parts.tracker.writer.flush()
    [(purpose, _, totals)] = signed_in.open_ledger().by_split(Split.PURPOSE, 0)
    assert (purpose, totals.requests, totals.input_tokens, totals.output_tokens) == (
        "web-search",
        1,
        9000,
        70,
    )


async def test_odd_sources_are_passed_over_and_an_opened_page_counts(signed_in, simulator):
    def done(**item):
        return Event({"type": "response.output_item.done", "output_index": 0, "item": item})

    annotations = [7, {"type": "url_citation", "url": 7}, {"type": "file_citation", "url": C}]
    simulator.script(
        Reply(
            done(type="web_search_call", action={"type": "search", "sources": [None, {"type": "api"}]}),
            done(type="web_search_call", action={"type": "open_page", "url": A}),
            done(type="message", content=[{"type": "output_text", "text": "", "annotations": annotations}]),
        )
    )
    result = await signed_in.search(Query("cats"))
    assert ([source.url for source in result.sources], result.content) == ([A], None)


async def test_an_ordinary_turn_cannot_search(signed_in, simulator):
    simulator.script(Reply(FOUND, ANSWER))
    error = await failure(signed_in, request(purpose="web-search", query="cats", maxSources=8))
    assert error.code == "UNSUPPORTED_OUTPUT"
    assert "tools" not in simulator.requests("responses")[0].body


async def test_what_may_pass_is_retried_as_often_as_the_policy_says(signed_in, simulator):
    unsearched = Reply(WebSearch("cats", status="failed"), "From memory.")
    simulator.fail("responses", faults.api_error(503, None))
    simulator.script(Reply(FOUND, Drop()), Reply(Failed()), unsearched, Reply(FOUND, ANSWER))
    assert len((await signed_in.search(Query("cats"))).sources) == 3

    await set_policy(signed_in, maxRetries=1)
    simulator.script(unsearched, unsearched)
    assert (await refusal(signed_in)).code == "RESPONSE_FAILED"
    assert len(simulator.requests("responses")) == 7


async def test_what_will_not_pass_in_time_is_sent_once_and_explained(signed_in, simulator):
    await set_policy(signed_in, maxOutputBytes=65536)
    outcomes = [
        (faults.search_forbidden(), "SEARCH_REFUSED"),
        (Reply(Failed("subscription_sharing_unsupported_capability")), "SEARCH_REFUSED"),
        (faults.rate_limit(45), "RATE_LIMIT"),
        (Reply(Refusal("No.")), "CONTENT_REFUSED"),
        (Reply(FOUND, ToolCall("read")), "UNSUPPORTED_OUTPUT"),
        (Reply(WebSearch("cats", [A] * 5000)), "OUTPUT_TOO_LARGE"),
        (faults.usage_limit(), "USAGE_LIMIT_REACHED"),
    ]
    for outcome, code in outcomes:
        simulator.script(outcome) if isinstance(outcome, Reply) else simulator.fail("responses", outcome)
        assert (await refusal(signed_in)).code == code
    assert len(simulator.requests("responses")) == len(outcomes)


async def test_cancelling_closes_the_connection(signed_in, simulator):
    simulator.script(Reply(FOUND, Pause()))
    task = asyncio.create_task(signed_in.search(Query("cats")))
    [record] = await until(lambda: [each for each in simulator.requests("responses") if each.status])
    task.cancel()
    await until(lambda: record.disconnected)
    assert task.cancelled()


@pytest.mark.parametrize(
    ("offered", "sent"),
    [(("none", "minimal", "medium", "high"), "medium"), (("minimal",), None), ((), None)],
)
def test_the_effort_is_the_lowest_that_search_takes(offered, sent):
    model = Model("m", "M", efforts=tuple(map(Effort, offered)), default_effort="minimal")
    reasoning = search_body(search_request(Query("cats"), model), model).reasoning
    assert (reasoning and reasoning.effort) == sent


def test_a_bad_query_is_refused_before_it_is_sent():
    model = Model("m", "M")
    assert code_of(search_body, search_request(Query(" \n"), model), model) == "REQUEST_EMPTY"
    for payload in (b"", b'{"query": 7}', b'{"query": "cats", "maxResults": -1}'):
        assert code_of(decode_query, payload) == "REQUEST_INVALID"
    assert decode_query(rb'{"query": "\ud83d cut"}').query == "\ufffd cut"
