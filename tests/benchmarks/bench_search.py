"""A search through the real DSH, from the agent's call of the tool to its next request."""

from functools import partial

from siwc_desktop.dsh.host.profile_files import read_profile
from siwc_desktop.dsh.plugin.changes import carry_out, plan_search
from siwc_desktop.simulator import Reply, Text, ToolCall, WebSearch
from tests.benchmarks.measure import Row, interleaved
from tests.support.hosts import SdkHost
from tests.support.world import temporary_world

COUNTS = (5, 200, 20_000)


def run():
    with temporary_world() as world:
        carry_out(world.home, plan_search(world.home, read_profile(world.dsh.profile("sdk")), True))
        with SdkHost(world.dsh) as host:
            times = interleaved(*(partial(search, host, world.simulator, count) for count in COUNTS))
    for count, elapsed in zip(COUNTS, times, strict=True):
        yield Row(f"A search through DSH, {count:,} sources", elapsed)


def search(host, service, count):
    pages = [f"https://example.com/articles/{number}?page=1" for number in range(count)]
    answer = Text(
        f"See [this]({pages[-1]}). " + "Cats purr. " * 40, citations=dict.fromkeys(pages[:3], "Cats")
    )
    call = ToolCall("web_search", {"queries": ["cats"]})
    service.clear_requests()
    service.script(Reply(call), Reply(WebSearch("cats", pages), answer), "Done.")
    assert host.session().run("Look it up.").text == "Done."
    first, _, last = service.requests("responses")
    assert f"- [this]({pages[-1]})" in last.body["input"][-1]["output"]
    return (last.received_at - first.received_at) * 1000
