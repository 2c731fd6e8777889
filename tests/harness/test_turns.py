"""Turns on the real DSH, through the installed plugin and a real bridge."""

import base64
import io
import json
import random

import pytest
from PIL import Image

from siwc_desktop.simulator import Eof, Failed, Reasoning, Reply, Text, ToolCall, faults
from tests.support.accounts import sign_in_blocking
from tests.support.dsh import DshHome
from tests.support.hosts import SdkHost, has_left, set_policy, timing_codes
from tests.support.images import png
from tests.support.waiting import until_blocking

pytestmark = pytest.mark.xdist_group("dsh-turns")

BUSY = faults.api_error(503, None, headers={"Retry-After": "0.001"})


@pytest.fixture(scope="module")
def host(shared_world):
    with SdkHost(shared_world.dsh) as running:
        yield running


def sent(simulator, kind):
    return [item for item in simulator.requests("responses")[-1].body["input"] if item.get("type") == kind]


def coarse_jpeg(seed):
    noise = Image.frombytes("RGB", (2048, 2048), random.Random(seed).randbytes(3 << 22))
    noise.save(file := io.BytesIO(), "jpeg", quality=52, optimize=True)
    return file.getvalue()


def image(data, kind="png"):
    return {"type": "image", "data": base64.b64encode(data).decode(), "mimeType": f"image/{kind}"}


def image_urls(record):
    lists = (item.get("content") or item.get("output") for item in record.body["input"])
    parts = (part for each in lists if isinstance(each, list) for part in each)
    return [part["image_url"] for part in parts if part["type"] == "input_image"]


@pytest.mark.parametrize("pnpm", [True, False], ids=["plugin manager", "shared folder"])
def test_a_text_turn_and_a_tool_round_trip(tmp_path, home, simulator, siwc, pnpm):
    sign_in_blocking(home)
    dsh = DshHome(tmp_path, pnpm, packaged=True)
    siwc.env.update(dsh.variables)
    siwc("dsh", "install", "--profile", "sdk", "--yes")
    assert (dsh.path / "profiles" / "sdk" / "pnpm-lock.yaml").exists() == pnpm
    (dsh.project / "a.txt").write_text("The word is 琥珀.", encoding="utf-8")
    simulator.script("Hello there.", Reply(ToolCall("read", {"file_path": "a.txt"})), "It is amber.")

    with SdkHost(dsh) as host:
        session = host.session()
        assert session.run("Say hello.").text == "Hello there."
        turn = session.run("What is the word in a.txt?")
        bridge = host.bridge()

    assert turn.text == "It is amber."
    assert "琥珀" in json.dumps(sent(simulator, "function_call_output"), ensure_ascii=False)
    assert turn.data("assistant/message")[-1]["usage"]["cacheReadTokens"] > 0
    assert len({record.peer_port for record in simulator.requests("responses")}) == 1
    until_blocking(lambda: has_left(bridge))


def test_a_resumed_session_replays_its_reasoning(shared_world, service):
    service.script(Reply(Reasoning("Think."), Text("First.", phase="final_answer")), "Second.")
    with SdkHost(shared_world.dsh) as first:
        session = first.session()
        session.run("One.")
    with SdkHost(shared_world.dsh) as second:
        assert second.resume(session.id).run("Two.").text == "Second."

    before, after = service.requests("responses")
    (reasoning,) = sent(service, "reasoning")
    assert reasoning["encrypted_content"]
    assert [item["phase"] for item in after.body["input"] if item.get("role") == "assistant"] == [
        "final_answer"
    ]
    assert before.body["prompt_cache_key"] == after.body["prompt_cache_key"]


def test_refused_replay_is_sent_again_as_visible_history(host, service):
    session = host.session()
    service.script(Reply(Reasoning("Think."), "First."), "Second.")
    session.run("One.")
    service.fail("responses", faults.api_error(400, "invalid_encrypted_content"))
    assert session.run("Two.").text == "Second."
    _, refused, resent = (json.dumps(record.body["input"]) for record in service.requests("responses"))
    assert "encrypted_content" in refused
    assert "encrypted_content" not in resent
    assert "First." in resent


def test_images_in_a_prompt_and_in_a_tool_result_are_sent(host, service):
    (host.dsh_home.project / "b.png").write_bytes(png(8, seed=2))
    service.script(Reply(ToolCall("read_image", {"file_path": "b.png"})), "Two squares.")
    turn = host.session().run([{"type": "text", "text": "Compare with b.png."}, image(png(8, seed=1))])
    assert turn.text == "Two squares."
    urls = [f"data:image/png;base64,{image(png(8, seed))['data']}" for seed in (1, 2)]
    assert image_urls(service.requests("responses")[-1]) == urls


def test_the_oldest_images_are_offloaded_to_fit(host, service):
    # DSH cannot make these smaller. As base64, ten come to just over 20 MiB.
    images = [image(coarse_jpeg(0), "jpeg"), *[image(coarse_jpeg(1), "jpeg")] * 9]
    session = host.session()
    session.run([{"type": "text", "text": "Look."}, images[0]])
    service.clear_requests()
    turn = session.run([{"type": "text", "text": "And these."}, *images[1:]])
    assert turn.outcome == "completed"
    (record,) = service.requests("responses")
    assert [url.partition(",")[2] for url in image_urls(record)] == [each["data"] for each in images[6:]]
    assert turn.notices == [
        "The oldest images are left out. The conversation's images add up to more than the limit."
    ]
    assert "image omitted to fit" in json.dumps(record.body["input"])


def test_half_an_emoji_does_not_spoil_a_session(host, service):
    assert host.session().run("Cut \ud83d here").outcome == "completed"
    assert "Cut \\ufffd here" in json.dumps(service.requests("responses")[0].body["input"])


def test_a_long_reply_outlasts_the_first_credit(host, service):
    words = [f"{number} " * 2000 for number in range(400)]
    service.script(Reply(Text(words)))
    assert host.session().run("Count.").text == "".join(words)


@pytest.mark.parametrize("in_stream", [False, True])
def test_a_usage_limit_is_sent_once(host, service, in_stream):
    if in_stream:
        service.script(Reply(Failed(faults.USAGE_LIMIT_CODE)))
    else:
        service.fail("responses", faults.usage_limit())
    turn = host.session().run("Hello.")
    assert turn.outcome == "USAGE_LIMIT_REACHED"
    assert len(service.requests("responses")) == 1


def test_an_empty_stream_and_an_interrupted_one_are_sent_again(host, service):
    service.script(Reply(Eof()), Reply(Text(["Half", Eof()])), "Whole.")
    turn = host.session().run("Hello.")
    assert [retry["failure"]["code"] for retry in turn.data("llm/retry")] == [
        "EMPTY_RESPONSE",
        "STREAM_INTERRUPTED",
    ]
    assert turn.text == "Whole."


def test_the_retry_count_follows_a_policy_changed_while_dsh_runs(host, shared_world, service):
    def attempts():
        service.clear_requests()
        assert host.session().run("Hello.").outcome == "SERVER"
        return len(service.requests("responses"))

    # A reply that has begun is never held, so only the count applies.
    service.respond_with(lambda _: Reply(Text(["Half", Failed(message="Try again in 1ms.")])))
    assert attempts() == 6
    set_policy(shared_world.home, maxRetries=1)
    until_blocking(lambda: attempts() == 2)
    set_policy(shared_world.home)
    until_blocking(lambda: attempts() == 6)


def test_timing_starts_and_stops_with_the_next_request(host, shared_world, service):
    session, home = host.session(), shared_world.home
    session.run("Off.")
    set_policy(home, timing=True)
    session.run("On.")
    set_policy(home)
    session.run("Off again.")
    set_policy(home, timing=True)
    service.fail("responses", faults.usage_limit())
    session.run("On again.")
    set_policy(home)
    until_blocking(lambda: "USAGE_LIMIT_REACHED" in timing_codes(home))
    assert timing_codes(home) == ["OK", "USAGE_LIMIT_REACHED"]
