import json

from hypothesis import given
from hypothesis import strategies as st

from siwc_desktop.base.text import escape_controls, escape_json_controls, printable

REORDERING = "\u061c\u200e\u200f\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069"
CONTROLS = "".join(map(chr, [*range(9), *range(11, 32), *range(127, 160)]))
TEXTS = st.text(st.sampled_from(f"{REORDERING}{CONTROLS}\t\n a名"))


@given(TEXTS)
def test_nothing_is_left_that_could_drive_a_terminal_or_reorder_text(text):
    document = escape_json_controls(json.dumps(text, ensure_ascii=False))
    assert json.loads(document) == text
    assert set(escape_controls(text) + document).isdisjoint(REORDERING + CONTROLS)
    assert printable(text, 5).isprintable()


def test_other_scripts_are_kept_and_long_names_are_cut():
    assert escape_controls("配置 עברית 👩\u200d💻\n") == "配置 עברית 👩\u200d💻\n"
    assert printable("two\nlines and more", 9) == "two lines…"
