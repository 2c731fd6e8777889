"""What the real DSH sends the bridge at each step, and what becomes of its images."""

import base64
import io
import json
import random
import sys
from pathlib import Path

import pytest
from PIL import Image

from siwc_desktop.dsh.contract import PROVIDER_ID
from siwc_desktop.simulator import Reasoning, Reply, ToolCall
from tests.harness.tapped_bridge import CACHE_BYTES
from tests.harness.test_turns import BUSY, image_urls
from tests.support.hosts import MODEL, WebHost, command_rows, module_rows, stop_bridge
from tests.support.images import png

pytestmark = pytest.mark.xdist_group("dsh-uploads")


@pytest.fixture(scope="module")
def host(shared_world):
    here = Path(__file__).parent
    shared_world.dsh.install(shared_world.home, "web")
    rows = command_rows(shared_world.home, sys.executable, "-I", here / "tapped_bridge.py", "bridge")
    with WebHost(shared_world.dsh, rows + module_rows(shared_world.dsh, here / "probe.mjs")) as running:
        yield running


@pytest.fixture
def taken(shared_world):
    """Gives the form and size of each request that has reached the bridge since the last call."""
    log = shared_world.home.root / "requests"
    log.write_text("")

    def take():
        lines = log.read_text().splitlines()
        log.write_text("")
        return [(form, int(size)) for form, size in map(str.split, lines)]

    return take


def look_at(host, service, session, data):
    """Have the model read an image file, and give the bytes that it is sent."""
    name = f"look.{Image.open(io.BytesIO(data)).format.lower()}"
    (host.dsh_home.project / name).write_bytes(data)
    service.script(Reply(Reasoning("Look."), ToolCall("read_image", {"file_path": name})), "Seen.")
    assert session.run("Look.").text == "Seen."
    return base64.b64decode(image_urls(service.requests("responses")[-1])[-1].partition(",")[2])


def test_a_step_brings_only_what_is_new_and_matches_a_full_send(host, service, taken):
    session = host.session()

    def compare():
        """The bytes that reached the bridge for a step, which is then sent again in full."""
        taken()
        service.fail("responses", BUSY)
        assert session.run("Go on.").outcome == "completed"
        first, second = service.requests("responses")[-2:]
        assert (json.dumps(first.body), first.size) == (json.dumps(second.body), second.size)
        forms, sizes = zip(*taken(), strict=True)
        assert forms == ("keys", "keys", "full")
        return sizes[0]

    session.run("Old words, 好 😀 \ud83d. " * 3000)
    look_at(host, service, session, png(100))
    assert compare() < 3000
    assert "encrypted_content" in json.dumps(service.requests("responses")[-1].body["input"])

    other = host.session()
    for word in "abc":
        other.run(word * (CACHE_BYTES // 3))
    assert compare() > 100_000
    assert compare() < 3000

    session.select("sample-bare")
    compare()
    session.select(MODEL)
    assert session.compact().data("compaction/summary")
    compare()

    stop_bridge(host)
    session.run("Start it again.")
    session.run("Fill its cache.")
    assert compare() < 3000


@pytest.mark.parametrize("frozen", ["nothing", "the outside"])
def test_a_message_that_is_changed_in_place_is_sent_again(host, service, frozen):
    call = {"provider": PROVIDER_ID, "model": MODEL, "texts": ["One", "Two"], "freeze": frozen != "nothing"}
    host.session().command(f"/reuse-message {json.dumps(call)}")
    prompts = [record.body["input"][0]["content"][0]["text"] for record in service.requests("responses")]
    assert prompts == call["texts"]


def test_a_large_image_keeps_its_pixels_and_is_priced_by_them(host, service):
    session, original = host.session(), png(700)
    sent = look_at(host, service, session, original)
    assert len(sent) <= 400 << 10 < len(original)
    assert Image.open(io.BytesIO(sent)).size == (700, 700)

    def price(model, **fields):
        attachment = {
            "attachmentId": "sha256:" + "a" * 64,
            "mediaType": "image/png",
            "width": 1000,
            "height": 1024,
        }
        asked = {"provider": PROVIDER_ID, "model": model, "images": [{"attachment": attachment, **fields}]}
        return json.loads(session.command(f"/price {json.dumps(asked)}"))[0]

    assert price(MODEL) == {"visualTokens": 1229, "text": ""}
    for left_out in (price(MODEL, offloaded=True), price("sample-bare")):
        assert left_out["visualTokens"] == 0
        assert "image omitted" in left_out["text"]


def test_an_image_is_never_made_larger(host, service):
    noise = Image.frombytes("1", (2000, 2000), random.Random(0).randbytes(500_000))
    noise.convert("RGB").quantize(2).save(file := io.BytesIO(), "png")
    assert len(file.getvalue()) > 400 << 10
    assert look_at(host, service, host.session(), file.getvalue()) == file.getvalue()
