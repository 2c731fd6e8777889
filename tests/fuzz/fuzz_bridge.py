"""Any line from the plugin must be understood or refused with a SiwcError, and its request likewise.

python -m tests.fuzz.fuzz_bridge -max_total_time=60   (needs atheris)
"""

import sys

import atheris

with atheris.instrument_imports(include=["siwc_desktop"]):
    import msgspec

    from siwc_desktop.base.errors import SiwcError
    from siwc_desktop.core.responses.request.body import affinity
    from siwc_desktop.core.responses.request.conversation import decode_request
    from siwc_desktop.dsh.bridge.host_types import host_failure
    from siwc_desktop.dsh.bridge.protocol import End, Stream, encode_line, parse_line

# The decoders are C, which guides no fuzzer. So each input is a list of edits to a valid line.
LINES = [
    b'{"type":"hello","protocol":1,"describeRoute":true}\n',
    b'{"type":"task","id":"s","root":{"id":"s","forkOf":"p"},"state":"done","since":1,"at":2,"title":"t"}\n',
    b'{"type":"more","id":1,"credit":8}\n',
    b'{"type":"model","id":1,"credit":16,"slug":"m"}\t\n',
    b'{"type":"stream","id":1,"credit":16}\t{"model":"m","sessionId":"s\\ud83d","skipped":[1],'
    b'"tools":[{"name":"t","parameters":{"a":1}}],"messages":[{"role":"assistant",'
    b'"source":{"replayState":{"blocks":[]}},"content":[{"type":"text","text":"hi"},'
    b'{"type":"image","attachment":{"attachmentId":"a"},"data":"AA=="}]}]}\n',
]
PIECES = [b"", b"null", b"-1", b"1e999", b"9" * 5000, b"[" * 3000, b'"', b"\\", b"\t", b"\x00", b"\xff"]
PIECES += [b"\\ud83d", b"\\ude00", b"\\ufffd", b"\\u0000", b"\xed\xa0\xbd", "好".encode(), b"{}", b"[]", b","]


def check(data):
    choose = atheris.FuzzedDataProvider(data)
    line = choose.PickValueInList(LINES)
    for _ in range(choose.ConsumeIntInRange(0, 3)):
        start = choose.ConsumeIntInRange(0, len(line))
        piece = choose.PickValueInList(PIECES) if choose.ConsumeBool() else choose.ConsumeBytes(2)
        line = line[:start] + piece + line[start + choose.ConsumeIntInRange(0, 4) :]
    try:
        message, payload = parse_line(line)
        assert parse_line(msgspec.json.encode(message))[0] == message
        if isinstance(message, Stream):
            affinity("account", decode_request(payload).session_id)
    except SiwcError as error:
        answer = encode_line(End(1, host_failure(error)))
        assert answer.count(b"\n") == 1


if __name__ == "__main__":
    atheris.Setup(sys.argv, check)
    atheris.Fuzz()
