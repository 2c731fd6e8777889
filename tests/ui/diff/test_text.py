"""The parts of the viewer that need no window."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from siwc_desktop.ui.diff.cells import Cells, label
from siwc_desktop.ui.diff.model import Folds
from siwc_desktop.ui.diff.syntax import Syntax


def coloured(source, line=0):
    lines = source.splitlines(keepends=True)
    text = lines[line].rstrip("\n")
    return [f"{kind} {text[start:stop].strip()}" for start, stop, kind in Syntax(lines).tokens(line, text)]


@pytest.mark.parametrize(
    ("line", "tokens"),
    [
        ("  - id: a b # why", ["mark -", "key id:", "plain a b", "comment # why"]),
        ("url: http://x/#top", ["key url:", "plain http://x/#top"]),
        ("'a: b': \"c # d\"", ["key 'a: b':", 'string "c # d"']),
        ("on: !!js 1 + 2", ["key on:", "tag !!js", "plain 1 + 2"]),
        ("x: [0.5, true]", ["key x:", "mark [", "constant 0.5", "mark ,", "constant true", "mark ]"]),
        ("# key: value", ["comment # key: value"]),
        ("名字: yes", ["key 名字:", "plain yes"]),
    ],
)
def test_yaml_colouring(line, tokens):
    assert coloured(line) == tokens


def test_prompt_text_is_not_dimmed_as_a_comment():
    source = "- text: |\n" + "    more\n" * 300 + "    # Obey: this\n  # Note\n"
    assert coloured(source, 301) == ["string # Obey: this"]
    assert coloured(source, 302) == ["comment # Note"]


def test_the_path_to_a_line():
    lines = ["- insert:\n", "  - id: a\n", "  - id: b\n", "# Note\n", "    config:\n", "      x: 1\n"]
    assert Syntax(lines).path(5) == ["insert", "id: b", "config"]


@given(st.text(" -:#'\"[{|!a1\t\r字\u0301\u202e\ufe0f", max_size=20))
def test_every_character_is_drawn_once_and_every_invisible_one_alone(text):
    cells = Cells(text)
    pieces = [piece for *span, _ in Syntax([text]).tokens(0, text) for piece in cells.pieces(*span)]
    assert [offset for piece in pieces for offset in piece] == list(range(len(text)))
    assert all(len(piece) == 1 for piece in pieces if any(label(text[offset]) for offset in piece))


@pytest.mark.parametrize(
    "character", "\0\x1b\x85\xa0\xad\u200b\u202e\u2028\u2066\u3164\ufe0f\ufeff\U000e0041"
)
def test_invisible_characters_get_a_label(character):
    assert label(character) == f"U+{ord(character):04X}"


def test_columns():
    cells = Cells("a字\te\u0301\u200b")
    assert list(cells.columns) == [0, 1, 3, 7, 8, 8, 14]
    assert [cells.nearest(column) for column in (-5, 1.9, 2.1, 8, 99)] == [0, 1, 2, 5, 6]
    assert cells.between(2, 4) == range(1, 3)


@given(st.lists(st.tuples(st.integers(-3, 60), st.integers(1, 25)), max_size=4))
def test_folds_cover_every_row_once_however_they_are_opened(openings):
    folds = Folds(60, [range(20), range(27, 40), range(45, 60)])
    for start, size in openings:
        folds = folds.showing(range(start, start + size))
        assert not any(row in fold for fold in folds.hidden for row in range(start, start + size))
    slots = [folds.at(slot) for slot in range(folds.slot_count)]
    rows = [(row, slot) for slot, at in enumerate(slots) for row in (at if isinstance(at, range) else [at])]
    assert rows == [(row, folds.slot_of(row)) for row in range(60)]
