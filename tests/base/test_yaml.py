import json
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.yaml import MAX_BYTES, Js, dump, load, parse, same

SCALARS = [
    r"on",
    r"off",
    r"yes",
    r"No",
    r"y",
    r"~",
    r"null",
    r"Null",
    r"nULL",
    r"true",
    r"TRUE",
    r"tRUE",
    r"False",
    r"0",
    r"-0",
    r"+7",
    r"010",
    r"09",
    r"0o10",
    r"0o8",
    r"-0x1F",
    r"0X1F",
    r"0b11",
    r"0b2",
    r"1_000",
    r"1e3",
    r"1E+3",
    r"1e",
    r"1.",
    r".5",
    r"-.5",
    r"+.5",
    r"1.5e-3",
    r"1e999",
    r".inf",
    r"-.INF",
    r".nan",
    r".Nan",
    r"12:30",
    r"2026-10-18",
    r"=",
    r"<<",
    r"9007199254740993",
    r"1.0",
    r"١٢",
    r"1.2.3",
    r"0x",
    r"'010'",
    r'"true"',
    r'"\x41\u4e2d\L"',
    r"'it''s'",
    r"a#b",
    r"中文",
    r"C:\dir",
]
SCALARS += [
    "!!str 010",
    "! 5",
    "!!int '0x10'",
    "!!float 1",
    "!!null '~'",
    "!!bool 'true'",
    "!!js a ? b:c",
    "!!js ''",
]
SCALARS += [
    "{<<: {a: 1}}",
    "{1: a, true: b, ~: c, 010: d}",
    "{__jsExpr: x}",
    "a\u2028b # c\u2028d: 1",
    "a\x85b",
]
AWKWARD = [
    "1e3",
    "09",
    "0o10",
    "on",
    "@a/b",
    "",
    " a ",
    "a: b",
    "a\nb\n",
    "\u2028",
    "\x85",
    "\ufeff",
    "😀",
    "<<",
]

values = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-(2**53), 2**53)
    | st.floats()
    | st.text()
    | st.sampled_from(SCALARS)
    | st.builds(Js, st.text()),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
)


def refusal(text):
    with pytest.raises(SiwcError) as raised:
        load(text, "a.yml")
    return raised.value


def as_dsh_reads(dsh_home, rows):
    """DSH evaluates nothing here: its own parser reads the file, and a plugin prints that as JSON."""
    folder = dsh_home.path / "profiles" / "empty"
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "package.json").write_text('{"name": "empty", "dsh": {"profile": {"bundles": []}}}')
    (folder / "rows.yml").write_text(rows, encoding="utf-8")
    (folder / "cordis.patch.yml").write_text("- insert: [{id: reader, name: ./reader.mjs}]")
    (folder / "reader.mjs").write_text("""
        import { fileURLToPath } from 'node:url';
        import { loadOverlayPatches } from '@deepseek-ai/dsh-app-boot';
        export function apply() {
          const rows = loadOverlayPatches('dsh', fileURLToPath(new URL('rows.yml', import.meta.url)));
          const keep = (_, value) => typeof value === 'number' ? { number: String(value) } : value;
          console.log(JSON.stringify(rows, keep));
          process.exit(0);
        }""")
    finished = dsh_home.find().cli.run("--profile", "empty", timeout=60)

    def restore(value):
        if "number" in value:
            return float(value["number"])
        return Js(value["__jsExpr"]) if "__jsExpr" in value else value

    return json.loads(finished.stdout or pytest.fail(finished.stderr), object_hook=restore)


def test_scalars_mean_what_they_mean_to_the_real_dsh(dsh_home):
    written = [{"value": value} for value in (*AWKWARD, *map(Js, AWKWARD), 1e20, 1e-7)]
    text = "".join(f"- value: {scalar}\n" for scalar in SCALARS) + dump(written)

    ours, theirs = load(text, "rows.yml"), as_dsh_reads(dsh_home, text)

    assert [pair for pair in zip(ours, theirs, strict=True) if not same(*pair)] == []
    assert same(theirs[len(SCALARS) :], written)


@given(values)
def test_what_is_dumped_reads_back(value):
    assert same(load(dump(value), "a.yml"), value)


def test_true_is_not_one():
    assert same({"a": [1]}, {"a": [1.0]})
    assert not same({"a": [1]}, {"a": [True]})
    assert not same("x", Js("x"))


def test_positions_count_characters_and_only_real_line_breaks():
    text = "名😀: a\u2028b\r\nnext:\r\n  - [1, 2]\r\n"
    node = parse(text, "a.yml").get("next")
    assert (node.line, text[node.start : node.end]) == (2, "- [1, 2]")


def test_a_bom_and_an_empty_file_are_read():
    assert load(b"\xef\xbb\xbfa: 1\r\n", "a.yml") == {"a": 1}
    assert load(b"# nothing\n", "a.yml") is None


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("a: 1\nb: 2\na: 3", 3, "repeated"),
        ("1: a\n'1': b", 2, "repeated"),
        ("[]\n- id: a", 2, "lone []"),
        ("- id: @a/b", 1, "needs quotes"),
        ("a:\n\tb: 1", 2, "tab"),
        ("a:\u00a01\nb: 2", 2, "no-break"),
        ("a: 1\nb：2\nc: 3", 3, "full-width colon"),
        ("a: [1", 2, "expected"),
        ("a: 1\n---\nb: 2", 2, "second document"),
        ("a: !!python/object/apply:os.getcwd []", 1, "tag"),
        ("a: !!binary aGk=", 1, "tag"),
        ("a: !!js [1]", 1, "tag"),
        ("a: !!null ''", 1, "tag"),
        ("a: &x [*x]", 1, "alias"),
        ("[a]: 1", 1, "key"),
        ("a: 中\nb: \x00", 2, "control character"),
        ("a: 1\nb: 中".encode("gbk"), 2, "not UTF-8"),
        ("a: 1".encode("utf-16"), 1, "not UTF-8"),
    ],
)
def test_a_refusal_names_the_file_the_line_and_the_cause(text, line, cause):
    error = refusal(text)
    assert error.code == "YAML_INVALID"
    assert f"a.yml, line {line}," in error.message
    assert cause in error.message


def test_a_hundred_levels_are_the_most_even_through_aliases():
    assert load("[" * 100 + "]" * 100, "a.yml")
    assert refusal("[" * 101 + "]" * 101).code == "YAML_TOO_LARGE"
    assert refusal(f"- &a {'[' * 60}{']' * 60}\n- {'[' * 60}*a{']' * 60}").code == "YAML_TOO_LARGE"


@pytest.mark.skipif(sys.platform != "linux", reason="needs resource limits")
def test_bombs_are_refused_within_a_little_memory_and_processor_time():
    script = f"""
import resource
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.yaml import load
resource.setrlimit(resource.RLIMIT_AS, (256 << 20, 256 << 20))
resource.setrlimit(resource.RLIMIT_CPU, (10, 10))
laughs = "a0: &a0 []\\n" + "".join(f"a{{n + 1}}: &a{{n + 1}} [{{f'*a{{n}}, ' * 9}}]\\n" for n in range(40))
wide = "- &a " + "x" * (1 << 20) + "\\n" + "- *a\\n" * 100_000
for bomb in (laughs, wide, "[" * 5_000_000, "- " * 5_000_000, "{{a: " * 1_000_000, "#" * {MAX_BYTES + 1}):
    try:
        load(bomb, "bomb")
    except SiwcError as error:
        print(error.code)
"""
    codes = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert codes.split() == ["YAML_TOO_LARGE"] * 6


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("a: 1\n\t\nz: end", 1),
        ("\t# 注 😀\na: 1\n \t\t# it's\nz: end\n\t", 1),
        ("\t\na: |\n  x\n  \t\n  \t# kept\n\t\t\t# dropped\nz: end", "x\n\t\n\t# kept\n"),
        ("\t\na: 'x\n \t\n \t# kept'\nz: end", "x\n# kept"),
    ],
)
def test_a_tab_on_a_blank_or_comment_line_is_skipped(text, value, line_end):
    text = text.replace("\n", line_end)
    root = parse(text, "f")
    assert root.plain() == {"a": value, "z": "end"}
    assert text[root.get("z").start : root.get("z").end] == "end"


@pytest.mark.parametrize(
    ("text", "remedy"),
    [
        ("a: |\n  \tx\n  y", "first line starts with a tab"),
        ("a: &my.name 1", "anchor"),
        ("a: &名 1", "anchor"),
        ("{a:, b: 1}", "space after the colon"),
        ("[a, :b]", "quote the text"),
        ('[\n\t"\\ud83d\\ude00"]', "surrogate pair"),
    ],
)
def test_a_form_that_only_dsh_reads_is_not_called_invalid(text, remedy):
    with pytest.raises(SiwcError, match=f"YAML_UNSUPPORTED.*{remedy}"):
        parse(text, "f")
