import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from siwc_desktop.base.errors import SiwcError
from siwc_desktop.core.responses.reply.framing import Framer
from tests.core.responses.helpers import cut

BOM = b"\xef\xbb\xbf"


def framed(pieces, limit=1000):
    framer, events = Framer(limit), []
    try:
        for piece in pieces:
            for event in framer.feed(piece):
                events.append(event)
    except SiwcError as error:
        return events, error.code
    return events, "inside" if framer.inside_event else None


def whole_and_bytewise(stream, limit=1000):
    outcome = framed([stream], limit)
    assert framed([bytes([byte]) for byte in stream], limit) == outcome
    return outcome


def by_the_standard(stream, limit):
    """A slow reading of the whole stream that shares nothing with the framer."""
    events, data, size, valid = [], [], 0, True
    for text, ending in re.findall(rb"([^\r\n]*)(\r\n|\r|\n|\Z)", stream.removeprefix(BOM)):
        if text:
            size += len(text + ending)
            if size > limit:
                return events, "EVENT_TOO_LARGE"
            valid &= text.decode(errors="replace").encode() == text
            if field := re.fullmatch(rb"data(?:: ?(.*))?", text):
                data.append(field[1] or b"")
        elif ending:
            if not valid:
                return events, "STREAM_MALFORMED"
            events += [b"\n".join(data)] if data else []
            data, size = [], 0
    return events, "inside" if size else None


@pytest.mark.parametrize(
    ("stream", "events"),
    [
        (b"event: a\ndata: 1\n\nevent: b\ndata: 2\n\n", [b"1", b"2"]),
        (b"data: 1\r\n\r\ndata: 2\r\rdata: 3\n\r\n", [b"1", b"2", b"3"]),
        (BOM + b"data: 1\n\n", [b"1"]),
        (b"data: 1\n\n" + BOM + b"data: 2\n\n", [b"1"]),
        (b"data: a\ndata\ndata:  b\ndata:c\n\n", [b"a\n\n b\nc"]),
        (b": ping\n\n\n\nid: 4\nretry: 5\nodd\ndata: 1\n\nevent: only\n\n", [b"1"]),
        (
            "data: a\u2028b\u2029c\x85d\x0be\x0cf\x1cg\n\n".encode(),
            ["a\u2028b\u2029c\x85d\x0be\x0cf\x1cg".encode()],
        ),
    ],
)
def test_lines_and_fields(stream, events):
    assert whole_and_bytewise(stream) == (events, None)


@pytest.mark.parametrize("ending", [b"\n", b"\r", b"\r\n"])
@pytest.mark.parametrize(
    "lines", [["event: e", "data: 你好"], [": comment", "odd: field", "data: 1", "data: 2"]]
)
def test_the_limit_counts_every_byte_but_the_blank_line_and_starts_again_with_each_event(lines, ending):
    event = b"".join(line.encode() + ending for line in lines)
    events, problem = whole_and_bytewise((event + ending) * 3, len(event))
    assert (len(events), problem) == (3, None)
    assert whole_and_bytewise(event + ending, len(event) - 1) == ([], "EVENT_TOO_LARGE")


def test_an_endless_line_is_refused_as_soon_as_it_passes_the_limit():
    pieces = iter([b"data: 1\n\ndata: ", *[b"x" * 100] * 1000])
    assert framed(pieces, 1000) == ([b"1"], "EVENT_TOO_LARGE")
    assert len(list(pieces)) == 990


@pytest.mark.parametrize("bad", [b"event: e\ndata: \xff\n\n", b": \xed\xa0\x80\n\n", b"data: \xe4\xbd\n\n"])
def test_invalid_utf8_fails_after_the_events_before_it(bad):
    assert whole_and_bytewise(b"event: e\ndata: 1\n\n" + bad) == ([b"1"], "STREAM_MALFORMED")


def test_an_event_without_its_blank_line_is_not_delivered():
    assert whole_and_bytewise(b"data: 1\n\ndata: 2\n") == ([b"1"], "inside")


_USUAL = b"event: e\ndata: {}\n\n"
_TOKENS = [_USUAL] * 6 + [
    b"\n",
    b"\n\n",
    b"\r",
    b"\r\n",
    b"data",
    b"data: ",
    b"event: e",
    b":",
    b"x",
    b"\xff",
]


@settings(max_examples=500)
@given(
    st.sampled_from([b"", BOM]),
    st.lists(st.sampled_from([*_TOKENS, "好".encode()]), min_size=1, max_size=20).map(b"".join),
    st.lists(st.integers(0, 400), max_size=6),
    st.sampled_from([17, 18, 19, 24, 1000, 1000]),
)
def test_any_split_of_any_bytes_reads_as_the_standard_says(opening, stream, points, limit):
    assert framed(cut(opening + stream, points), limit) == by_the_standard(opening + stream, limit)
