"""Any run of events must fail with a SiwcError, or give well-paired blocks whose state replays.

python -m tests.fuzz.fuzz_events -max_total_time=60   (needs atheris)
"""

import json
import sys

import atheris

with atheris.instrument_imports(include=["siwc_desktop.core.responses"]):
    from siwc_desktop.core.responses.reply.chunks import BlockEnd, BlockStart, Finish
    from siwc_desktop.core.responses.request.projection import prepare
    from tests.core.responses import helpers
    from tests.core.responses.helpers import added, call_item, completed, delta, done, frame

ODD = [None, 0, -1, 1 << 70, 1.5, True, "", "x", "\ud83d", "好", "incomplete", [], [1], {}, {"code": "x"}]
DELTAS = ["output_text", "refusal", "function_call_arguments", "reasoning_summary_text"]
FAULT = {"code": "server_error", "message": "m", "param": "input[0]"}


def event(choose):
    index = choose.ConsumeIntInRange(0, 2)
    item = choose.PickValueInList(
        [helpers.text_item("a", "好"), helpers.reasoning_item("a", "", "b"), call_item(call_id=f"c{index}")]
    )
    made = choose.PickValueInList(
        [
            added(index, item),
            done(index, item),
            delta(index, "a", choose.PickValueInList(DELTAS), summary_index=choose.ConsumeIntInRange(0, 2)),
            completed(
                usage={"input_tokens": 1, "output_tokens": 1, "input_tokens_details": {"cached_tokens": 2}}
            ),
            completed(item),
            frame("error", error=FAULT),
            frame("failed", response={"error": FAULT}),
            frame("incomplete", response={"incomplete_details": {"reason": "content_filter"}}),
        ]
    )
    match choose.ConsumeIntInRange(0, 7):
        case 6:
            return b"data: %s\n\n" % json.dumps(spoil(json.loads(made.split(b"data: ")[1]), choose)).encode()
        case 7:
            at = choose.ConsumeIntInRange(0, len(made))
            return made[:at] + choose.ConsumeBytes(2) + made[at + 1 :]
    return made


def spoil(value, choose):
    if not (isinstance(value, dict | list) and value and choose.ConsumeIntInRange(0, 4)):
        return choose.PickValueInList(ODD)
    key = choose.PickValueInList(list(value if isinstance(value, dict) else range(len(value))))
    value[key] = spoil(value[key], choose)
    return value


def check(data):
    choose = atheris.FuzzedDataProvider(data)
    points = choose.ConsumeIntListInRange(3, 0, 4000)
    stream = b"".join(event(choose) for _ in range(choose.ConsumeIntInRange(1, 8)))
    chunks, code = helpers.read(stream)
    assert helpers.read(*helpers.cut(stream, points)) == (chunks, code)
    assert any(isinstance(chunk, Finish) for chunk in chunks) == (code is None)
    if code is None:
        starts = [chunk.index for chunk in chunks if isinstance(chunk, BlockStart)]
        ends = [chunk.index for chunk in chunks if isinstance(chunk, BlockEnd)]
        assert starts == sorted(ends) == list(range(len(starts)))
        resumed = helpers.request(helpers.user("Hi"), helpers.stored(chunks))
        assert prepare(resumed.messages[1]).state.origin == helpers.ORIGIN
        helpers.body_of(resumed)


if __name__ == "__main__":
    atheris.Setup(sys.argv, check)
    atheris.Fuzz()
