"""The framer must read any bytes, split anywhere, as the slow reference does.

python -m tests.fuzz.fuzz_sse -max_total_time=60   (needs atheris)
"""

import sys

import atheris

with atheris.instrument_imports(include=["siwc_desktop.core.responses"]):
    from tests.core.responses.helpers import cut
    from tests.core.responses.test_framing import BOM, by_the_standard, framed

# The upper half of the byte values stands for whole words, so that the fuzzer soon reaches real frames.
WORDS = [b"event: e\ndata: {}\n\n", b"event:", b"data: ", b"data", b"\n", b"\n\n", b"\r", b"\r\n", b":", BOM]
WORDS += ["好".encode(), b"\xff", b"\xe5"]


def check(data):
    limit, points = 1 + sum(data[:2]), data[2:6]
    stream = b"".join(WORDS[byte % len(WORDS)] if byte > 127 else bytes([byte]) for byte in data[6:])
    if stream and BOM.startswith(stream):
        return
    assert framed(cut(stream, points), limit) == by_the_standard(stream, limit)


if __name__ == "__main__":
    atheris.Setup(sys.argv, check)
    atheris.Fuzz()
