"""The manual names everything that exists, and nothing that does not."""

import json
import os
import re
from pathlib import Path

import click
import pytest

from siwc_desktop.base.codes import Action, Code, Reaction
from siwc_desktop.cli.main import COMMANDS, load_command
from siwc_desktop.core.policy.declarations import LEAST_BUDGET_TOKENS, SETTINGS, ValueKind
from siwc_desktop.core.policy.formats import read_text
from siwc_desktop.core.policy.rules import review
from siwc_desktop.core.policy.values import to_typed
from siwc_desktop.ui.pages import registry

ROOT = Path(__file__).parent.parent
PAGES = [*ROOT.glob("*.md"), *(ROOT / "docs").rglob("*.md")]
GUIDE = ROOT / "docs" / "guide"
MAX_GUIDE_WORDS = 7000
MAX_DEV_WORDS = 15_000
#: The page explains these once, so they get no rows of their own.
COMMON_OPTIONS = ("--json", "--yes")
ACTIONS = {
    Action.NONE: "",
    Action.ACCOUNT: "Go to Account",
    Action.HARNESS: "Go to Harness",
    Action.COMPACTION: "Go to Compaction",
    Action.NETWORK: "Check the network",
    Action.ENTER_PROXY: "Enter a proxy",
    Action.ENTER_PASSWORD: "Enter the password",
    Action.MANAGE_USAGE: "Manage usage",
}
REACTIONS = {
    Reaction.STOP: "",
    Reaction.COMPACT: "Compacts",
    Reaction.OFFLOAD_IMAGES: "Leaves out old images",
}


def read(path):
    return path.read_text(encoding="utf-8")


def reaction(code):
    return REACTIONS.get(code.reaction, "Retries")


def error_rows():
    for code in sorted(Code):
        # Without its optional details, and with a name in place of each other one.
        message = re.sub(r"\[[^]|]*\{[^]|]*\|?([^]]*)\]", r"\1", code.message)
        yield f"`{code}`", re.sub(r"\{(\w+)[^}]*\}", r"*\1*", message), ACTIONS[code.action], reaction(code)


def setting_rows():
    for setting in SETTINGS.values():
        least, most, default = (to_typed(setting, each) for each in (*setting.kind.value, setting.default))
        allowed = f"{least} {'or' if setting.kind is ValueKind.SWITCH else 'to'} {most}"
        if setting.kind is ValueKind.TOKENS:
            allowed = f"{least}, or {LEAST_BUDGET_TOKENS:,} to {most}"
        yield f"`{setting.key}`", f"`{setting.section}`", setting.title, default, allowed, setting.help


def page_rows():
    for number, (name, entry) in enumerate(registry.PAGES.items()):
        yield entry.title, f"`{name}`", f"Ctrl+{number}"


def commands(command, path):
    """Each command that can be run, at or below `command`."""
    is_group = isinstance(command, click.Group)
    if not is_group or command.invoke_without_command:
        yield path, command
    context = click.Context(command)
    for name in command.list_commands(context) if is_group else ():
        yield from commands(command.get_command(context, name), f"{path} {name}")


def all_commands():
    return dict(each for name in COMMANDS for each in commands(load_command(name), f"siwc {name}"))


def command_rows():
    for path, command in all_commands().items():
        context = click.Context(command)
        arguments = [piece for each in command.params for piece in each.get_usage_pieces(context)]
        options = [each for each in command.params if isinstance(each, click.Option) and not each.hidden]
        common = [f"[{name}]" for name in COMMON_OPTIONS if any(name in each.opts for each in options)]
        yield f"**{' '.join([path, *arguments, *common])}**", command.help
        for option in options:
            if set(option.opts).isdisjoint(COMMON_OPTIONS):
                usage, meaning = option.get_help_record(context)
                yield f"`{usage}`", meaning


#: The generated table of each page. It is found by its header, so the pages need no markers.
TABLES = {
    "errors.md": ("| Code | Meaning | The window offers | DSH |", error_rows),
    "commands.md": ("| Command or option | Does |", command_rows),
    "policy.md": ("| Key | Section | In the form | Default | Range | Meaning |", setting_rows),
    "window.md": ("| Page | `NAME` | Keys |", page_rows),
}


def around_rows(page):
    """The page's text before and after its generated rows."""
    text = read(page)
    if page.name not in TABLES:
        return text, ""
    rows = re.search(re.escape(TABLES[page.name][0]) + r"\n.+\n((?:\|.*\n)*)", text)
    return text[: rows.start(1)], text[rows.end(1) :]


def cell(text):
    # Qt and GitHub disagree on an escaped bar inside code, so a choice is written with slashes.
    return " ".join(text.split()).replace("|", "/").replace("<", r"\<")


@pytest.mark.parametrize("name", TABLES)
def test_generated_tables_are_current(name):
    before, after = around_rows(GUIDE / name)
    page = before + "".join(f"| {' | '.join(map(cell, row))} |\n" for row in TABLES[name][1]()) + after
    if os.environ.get("UPDATE_DOCS"):
        (GUIDE / name).write_text(page, encoding="utf-8", newline="\n")
    assert read(GUIDE / name) == page, "Run: UPDATE_DOCS=1 scripts/test tests/test_docs.py"


def count_words(text):
    """Table bars and list marks are no words. Two Chinese characters count as one."""
    latin, chinese = re.subn(r"[\u4e00-\u9fff]", " ", text)
    return sum(any(map(str.isalnum, word)) for word in latin.split()) + chinese // 2


def test_the_developer_docs_are_short():
    words = {page.name: count_words(read(page)) for page in (ROOT / "docs" / "dev").glob("*.md")}
    assert sum(words.values()) <= MAX_DEV_WORDS, words


def test_the_guide_is_short():
    words = {page.name: count_words("".join(around_rows(page))) for page in GUIDE.glob("*.md")}
    assert sum(words.values()) <= MAX_GUIDE_WORDS, words


@pytest.mark.parametrize("folder", ["guide", "dev"])
def test_each_page_is_in_its_index(folder):
    index = ROOT / "docs" / folder / "README.md"
    pages = {page.name for page in index.parent.glob("*.md")} - {index.name}
    assert pages - set(re.findall(r"\]\(([^)#]+)", read(index))) == set()


def test_the_commands_in_the_guide_exist():
    known = all_commands()
    text = "".join("".join(around_rows(page)) for page in GUIDE.glob("*.md"))
    for line in re.findall(r"(?:^|`)(siwc [a-z][^`#\n]*)", text, re.MULTILINE):
        words = line.split()
        # Prose may name a group that cannot be run alone, such as `siwc policy`.
        if not any(path.startswith(f"{line} ") for path in known):
            command = known.get(" ".join(words[:3])) or known[" ".join(words[:2])]
            options = {name for each in command.params for name in each.opts}
            assert {word for word in words if word.startswith("--")} <= options, line


def test_the_chinese_quick_start_uses_the_windows_labels():
    catalog = json.loads(read(ROOT / "resources" / "locale" / "zh_CN.json"))
    labels = re.findall(r"(?:\*\*|“)(.+?)(?:\*\*|”)", read(GUIDE / "zh-CN.md"))
    assert labels
    assert set(labels) - set(catalog.values()) == set()


def test_the_example_policy_is_valid():
    page = GUIDE / "policy.md"
    [example] = re.findall(r"```yaml\n(.*?)```", read(page), flags=re.DOTALL)
    assert len(review(read_text(example, page).entries).accepted()) == 3


def test_each_code_is_its_name_and_is_used():
    assert {name: code.value for name, code in Code.__members__.items() if name != code.value} == {}
    python = "".join(map(read, (ROOT / "siwc_desktop").rglob("*.py")))
    plugin = "".join(map(read, (ROOT / "resources" / "dsh-plugin").glob("*.js")))
    used = {*re.findall(r"\bCode\.(\w+)", python), *re.findall(r"[A-Z_]+", plugin)}
    assert set(Code) - used == set()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", read(page)):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.+)", read(linked), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]
