from siwc_desktop.simulator import Reply, Text, WebSearch
from tests.simulator.client import MODEL, events, items

SEARCH = {"tools": [{"type": "web_search"}], "tool_choice": "required"}


def test_a_search_streams_its_stages_and_citations_and_ends_with_an_empty_output(user):
    cited = {"https://example.com/a?b=1#c": "A"}
    user.sim.script(Reply(WebSearch("cats", ["https://example.org/"]), Text("Yes.", citations=cited)))
    response = user.respond(**SEARCH, include=["web_search_call.action.sources"])
    by_type = {each["type"].removeprefix("response."): each for each in events(response)}
    assert [name for name in by_type if "web_search" in name] == [
        f"web_search_call.{stage}" for stage in ("in_progress", "searching", "completed")
    ]
    call, message = items(response)
    assert call["action"]["sources"] == [{"type": "url", "url": "https://example.org/"}]
    [citation] = message["content"][0]["annotations"]
    assert citation == by_type["output_text.annotation.added"]["annotation"]
    assert citation["url"] == "https://example.com/a?b=1&utm_source=openai#c"
    assert by_type["completed"]["response"]["output"] == []


def test_sources_must_be_included_and_a_search_must_be_forced(user):
    [call] = [each for each in items(user.respond(**SEARCH)) if each["type"] == "web_search_call"]
    assert "sources" not in call["action"]
    assert "web_search_call" not in [each["type"] for each in items(user.respond(tools=SEARCH["tools"]))]


def test_a_search_is_refused_at_minimal_effort_and_on_a_model_without_it(user):
    [model] = [each for each in user.sim.catalog["models"] if each["slug"] == MODEL]
    model["supported_reasoning_levels"].append({"effort": "minimal"})
    assert user.respond(reasoning={"effort": "minimal"}).status_code == 200
    for changes in ({"reasoning": {"effort": "minimal"}}, {"model": "sample-bare"}):
        refused = user.respond(**SEARCH, **changes)
        assert (refused.status_code, refused.json()["error"]["param"]) == (400, "tools")
