import random
import shutil
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rapidfuzz.distance import Indel

from siwc_desktop.base.diff import ABSENT, Diff, Side, unified_patch

texts = st.lists(st.sampled_from(["a\n", "b: 1\n", "  b: 2\n", "\n", "c\r\n", "字\u2028\n", "d"])).map(
    "".join
)


def shown(diff):
    return [
        tuple(None if line == ABSENT else diff.text(side, line) for side, line in zip(Side, row, strict=True))
        for row in zip(*diff.aligned.line_at, strict=True)
    ]


def assert_faithful(diff):
    for rows in (diff.aligned, diff.unified):
        for side in Side:
            assert [rows.line_at[side][row] for row in rows.row_of[side]] == [*range(len(diff.lines[side]))]
        for old, new, changed in zip(*rows.line_at, rows.changed, strict=True):
            assert changed or diff.lines[Side.OLD][old] == diff.lines[Side.NEW][new]


@given(texts, texts)
def test_every_line_is_shown_once_and_no_more_are_marked_than_need_be(old, new):
    diff = Diff(old, new)
    assert ["".join(lines) for lines in diff.lines] == [old, new]
    assert_faithful(diff)
    assert diff.added + diff.removed == Indel.distance(*diff.lines)


@pytest.mark.parametrize("distinct", [40, 1_000_000], ids=["repetitive", "unique"])
def test_long_texts_stay_aligned_across_edits_and_a_huge_insertion(distinct):
    chance = random.Random(1)
    old = [f"{chance.randrange(distinct)}\n" for _ in range(14_000)]
    new = [line for index, line in enumerate(old) if index % 100]
    new[9000:9000] = [f"new {index}\n" for index in range(5000 if distinct > 40 else 1500)]
    diff = Diff("".join(old), "".join(new))
    assert_faithful(diff)
    assert diff.removed == 140


def test_long_unrelated_and_shuffled_texts():
    old = [f"{index}\n" for index in range(9000)]
    assert Diff("".join(old), "other\n" * 5000).changes == [(range(9000), range(5000))]
    assert_faithful(Diff("".join(old), "".join(random.Random(1).sample(old, len(old)))))


def test_reindented_and_renamed_lines_face_their_originals():
    diff = Diff(
        "name: a\nconfig:\n  x: 1\n  y: 2\n", "# Note\nname: b\nconfig:\n  basic:\n    x: 1\n    y: 2\n"
    )
    assert shown(diff) == [
        (None, "# Note"),
        ("name: a", "name: b"),
        ("config:", "config:"),
        (None, "  basic:"),
        ("  x: 1", "    x: 1"),
        ("  y: 2", "    y: 2"),
    ]
    assert (diff.spans(Side.OLD, 2), diff.spans(Side.NEW, 4)) == ([], [range(2, 4)])


def test_an_added_entry_is_one_piece():
    first, added, last = (f"- plugin:\n    id: {name}\n    on: true\n" for name in "abc")
    assert Diff(first + last, first + added + last).changes == [(range(3, 3), range(3, 6))]


@pytest.mark.parametrize(
    ("old", "new", "marked"),
    [
        ("name: basic-engine # old", "name: plan-engine # new", ["plan", "new"]),
        ("name: aa-bb", "name: cc-dd", ["cc-dd"]),
        ("说明: 压缩会话", "说明: 压缩对话", ["对"]),
        ("    nothing alike", "    entirely-different", []),
        ("role: admin", "role: admin\u200b", ["\u200b"]),
        ("x" * 9000 + "ab", "x" * 9000 + "aZb", ["Z"]),
    ],
    ids=["words", "joined", "chinese", "unrelated", "invisible", "long"],
)
def test_spans(old, new, marked):
    assert [new[span.start : span.stop] for span in Diff(old, new).spans(Side.NEW, 0)] == marked


def test_carriage_returns_show_only_when_endings_are_mixed():
    assert shown(Diff("a\r\n", "b\r\n")) == [("a", "b")]
    assert shown(Diff("a\r\n", "a\n")) == [("a\r", "a")]


@pytest.mark.parametrize(
    "tool", [["git", "-c", "core.autocrlf=false", "apply"], ["patch", "--binary", "-p1"]]
)
def test_real_tools_apply_the_patch(tool, tmp_path):
    if not shutil.which(tool[0]):
        pytest.skip(f"{tool[0]} is not installed")
    chance = random.Random(2)
    words = ["a\n", "b\r\n", "\n", "-- c\n", "字\u2028\x0c\n", "@@ d\n", "\\ e\n"]
    cases = {"empty": ("", "a\n"), "名 字.yml": ("a", "a\n"), "unended": ("a\nb", "c\nb")}
    for index in range(40):
        old = chance.choices(words, k=50)
        new = [chance.choice(["", "new\n", line * 2]) if chance.random() < 0.1 else line for line in old]
        cases[f"{index}.yml"] = "".join(old), "".join(new) + chance.choice(["", "end"])
    for name, (old, _) in cases.items():
        (tmp_path / name).write_bytes(old.encode())
    patch = "".join(unified_patch(*pair, f"a/{name}", f"b/{name}") for name, pair in cases.items())
    subprocess.run(tool, input=patch.encode(), cwd=tmp_path, check=True, capture_output=True)
    assert {name: (tmp_path / name).read_bytes().decode() for name in cases} == {
        name: new for name, (_, new) in cases.items()
    }


def test_patch_headers():
    assert unified_patch("a\n", "a\n", "old", "new") == ""
    assert unified_patch("a\n", "", "x\n+++ y", "z") == '--- "x\\012+++ y"\n+++ z\n@@ -1,1 +0,0 @@\n-a\n'
