"""The catalog and the source agree, and no error's text goes around the catalog."""

import ast
import json
import os
import re
from functools import cache
from pathlib import Path
from string import Formatter

import pytest

import siwc_desktop
from siwc_desktop import RESOURCES
from siwc_desktop.base.codes import Code, Deadline
from siwc_desktop.base.i18n import LANGUAGES, sentences, speaking, tr
from siwc_desktop.base.places import with_places
from siwc_desktop.ui.pages.registry import PAGES

PACKAGE = Path(siwc_desktop.__file__).parent
PLUGIN = RESOURCES / "dsh-plugin"

#: How many of each function's first arguments are texts.
MARKERS = {"tr": 1, "trn": 2, "N_": 1, "advice": 1}

#: The window never shows these modules' errors. ui/main.py speaks when no window can open.
ENGLISH_ONLY = ("cli/", "simulator/", "ui/main.py")


@cache
def modules():
    return {
        path.relative_to(PACKAGE).as_posix(): list(ast.walk(ast.parse(path.read_bytes())))
        for path in sorted(PACKAGE.rglob("*.py"))
    }


def name_of(node):
    return getattr(node, "id", None) or getattr(node, "attr", None)


def calls(nodes, names):
    return [node for node in nodes if isinstance(node, ast.Call) and name_of(node.func) in names]


def marked(nodes):
    return [text for call in calls(nodes, MARKERS) for text in call.args[: MARKERS[name_of(call.func)]]]


def pieces(node):
    """The string literals that end up in this expression's value without passing through the catalog."""
    match node:
        case ast.Constant(str(text)):
            return [text]
        case ast.JoinedStr(parts) | ast.BoolOp(_, parts) | ast.List(parts) | ast.Tuple(parts):
            pass
        case ast.BinOp(left, _, right) | ast.IfExp(_, left, right):
            parts = [left, right]
        case ast.Call(ast.Attribute(template, "format" | "join"), arguments):
            parts = [template, *arguments]
        case ast.Call(ast.Name("sentences"), parts):
            pass
        case _:
            parts = []
    return [text for part in parts for text in pieces(part)]


def glued(nodes):
    """Marked texts that are put together at run time, and so can never match an entry."""
    return [text for text in marked(nodes) if pieces(text) and not isinstance(text, ast.Constant)]


def bare_errors(nodes, error_types):
    found = []
    for call in calls(nodes, error_types | {"__init__", "replace"}):
        texts = [each.value for each in call.keywords if each.arg in ("message", "next_step")]
        # Subclasses differ in their signatures, so look at every argument.
        if name_of(call.func) in error_types or (call.args and ast.unparse(call.args[0]).startswith("Code.")):
            texts += call.args
        found += [each for each in texts if re.search("[a-z]", "".join(pieces(each)))]
    return found


def error_types():
    classes = [node for nodes in modules().values() for node in nodes if isinstance(node, ast.ClassDef)]
    names = {"SiwcError"}
    while more := {each.name for each in classes if names & set(map(name_of, each.bases))} - names:
        names |= more
    return names


def texts():
    found = (text for nodes in modules().values() for text in marked(nodes))
    return {text.value for text in found if isinstance(text, ast.Constant)} | plugin_texts() | table_texts()


def table_texts():
    return {text for row in (*Code, *Deadline) for text in (row.message, row.next_step)}


def plugin_source():
    return "".join(path.read_text("utf-8") for path in sorted(PLUGIN.glob("*.js")))


def plugin_texts():
    """What the plugin's JavaScript passes to its own `tr`."""
    found = re.findall(r"""\btr\((?:(['"])([^\\\n]+?)\1[,)])?""", plugin_source())
    assert all(text for _, text in found), "Give the plugin's tr() one literal, with no backslash"
    return {text for _, text in found}


def fields(text):
    return {tuple(field) for _, *field in Formatter().parse(text) if field[0] is not None}


def none_of(problem, found):
    assert not found, "\n".join([f"{problem}:", *sorted(found)])


def placed(module, nodes):
    return [f"{module}:{node.lineno}: {ast.unparse(node)}" for node in nodes]


@pytest.fixture(params=sorted(LANGUAGES.keys() - {"en"}))
def entries(request):
    content = (RESOURCES / "locale" / f"{request.param}.json").read_bytes()
    return json.loads(content, object_pairs_hook=list)


def test_every_text_is_translated(entries):
    none_of("Not translated", texts() - {text for text, translation in entries if translation.strip()})


def test_no_entry_is_obsolete(entries):
    none_of("No longer in the source", dict(entries).keys() - texts())


def test_no_sentence_is_only_copied(entries):
    none_of(
        "Still English",
        [text for text, translation in entries if " " in text.strip() and translation == text],
    )


def test_entries_are_sorted_and_unique(entries):
    assert [text for text, _ in entries] == sorted(dict(entries))


def test_placeholders_and_their_formats_are_kept(entries):
    none_of("Placeholders differ", [text for text, other in entries if fields(text) != fields(other)])


def test_commands_keys_and_file_patterns_are_kept(entries):
    verbatim = re.compile(
        r"(?<=“)siwc [^”]+|(?<=run: ).+|\b[A-Z]+(?:_[A-Z]+)+\b|\b[a-z]+(?:[A-Z][a-z]+)+\b|\(\*[^)]*\)|;;"
    )
    lost = [text for text, other in entries if any(word not in other for word in verbatim.findall(text))]
    none_of("Altered", lost)


def test_a_page_is_named_only_through_a_place():
    """So it is called what the sidebar calls it, and only where the reader has that page."""
    page = re.compile("|".join(f"{entry.title} page" for entry in PAGES.values()))
    none_of("Use {at.NAME}", [text for text in texts() if page.search(text)])


@pytest.mark.parametrize(
    ("parts", "joined"),
    [
        (("It broke.", "", "Try again."), "It broke. Try again."),
        (("It broke.", ""), "It broke."),
        (("出错了。", "请重试。"), "出错了。请重试。"),
        (("Bad value.", "请重试。"), "Bad value. 请重试。"),
    ],
)
def test_sentences_are_joined_as_their_language_does(parts, joined):
    assert sentences(*parts) == joined


def test_the_plugins_texts_are_current():
    codes = [code for code in Code if re.search(rf"'{code}'", plugin_source())]
    languages = {}
    for language in LANGUAGES:
        with speaking(language):
            languages[language[:2]] = {
                "codes": {
                    code: [with_places(tr(code.message)), with_places(tr(code.next_step))] for code in codes
                },
                "texts": {text: tr(text) for text in sorted(plugin_texts()) if tr(text) != text},
            }
    # The plugin fills in fields, but does not format them.
    content = json.dumps(languages, ensure_ascii=False, indent=2).replace(":,}", "}") + "\n"
    if os.environ.get("UPDATE_DOCS"):
        (PLUGIN / "texts.json").write_text(content, encoding="utf-8", newline="\n")
    assert (PLUGIN / "texts.json").read_text("utf-8") == content, (
        f"Run: UPDATE_DOCS=1 scripts/test {__file__}"
    )


def test_marked_texts_are_whole_literals():
    found = [line for module, nodes in modules().items() for line in placed(module, glued(nodes))]
    none_of("Use one literal with {placeholders}", found)


def test_errors_that_the_window_can_show_go_through_the_catalog():
    types = error_types()
    shown = {module: nodes for module, nodes in modules().items() if not module.startswith(ENGLISH_ONLY)}
    found = [line for module, nodes in shown.items() for line in placed(module, bare_errors(nodes, types))]
    none_of("Wrap in tr()", found)


@pytest.mark.parametrize(
    ("source", "faults"),
    [
        ('tr(f"Hello {name}")', 1),
        ('tr("Hello " + name)', 1),
        ('N_("Hello {}".format(name))', 1),
        ('trn("One", "Many %s" % kind, count)', 1),
        ('tr("Yes" if agreed else "No")', 1),
        ('SiwcError(Code.ANY, "It broke.", next_step=f"Mend {it}.")', 2),
        ('NetworkError(Code.ANY, tr("It broke.") + " Badly.")', 1),
        ('error.replace(next_step="Mend it.")', 1),
        ('error.replace(next_step=sentences(error.next_step, "Mend it."))', 1),
        ('super().__init__(Code.ANY, "It broke.")', 1),
        ('SiwcError(Code.ANY, tr("It broke."), tr(STEPS["mend"]))', 0),
    ],
)
def test_the_checks_notice_what_goes_around_the_catalog(source, faults):
    nodes = list(ast.walk(ast.parse(source)))
    assert len(glued(nodes) + bare_errors(nodes, error_types())) == faults
