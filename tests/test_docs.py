"""The manual names everything that exists, and nothing that does not."""

import os
import re
from pathlib import Path

import click
import pytest

from siwc_desktop.base.codes import Action, Code, Reaction
from siwc_desktop.cli.main import COMMANDS, load_command

ROOT = Path(__file__).parent.parent
PAGES = [*ROOT.glob("*.md"), *(ROOT / "docs").rglob("*.md")]
ERRORS = ROOT / "docs" / "errors.md"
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


def error_table():
    rows = (
        f"| `{code}` | {code.meaning} | {ACTIONS[code.action]} | {reaction(code)} |\n"
        for code in sorted(Code)
    )
    return "| Code | Meaning | The window offers | DSH |\n|---|---|---|---|\n" + "".join(rows)


def test_the_error_reference_is_generated_from_the_table():
    page = read(ERRORS).partition("| Code |")[0] + error_table()
    if os.environ.get("UPDATE_DOCS"):
        ERRORS.write_text(page, encoding="utf-8")
    assert read(ERRORS) == page, "Run: UPDATE_DOCS=1 scripts/test tests/test_docs.py"


def test_each_code_is_its_name_and_is_used():
    assert {name: code.value for name, code in Code.__members__.items() if name != code.value} == {}
    python = "".join(map(read, (ROOT / "siwc_desktop").rglob("*.py")))
    plugin = "".join(map(read, (ROOT / "resources" / "dsh-plugin").glob("*.js")))
    used = {*re.findall(r"\bCode\.(\w+)", python), *re.findall(r"[A-Z_]+", plugin)}
    assert set(Code) - used == set()


def commands(command, path):
    yield path
    if isinstance(command, click.Group):
        for name, below in command.commands.items():
            yield from commands(below, f"{path} {name}")


def test_every_command_is_listed():
    page = read(ROOT / "docs/command-line.md")
    paths = [path for name in COMMANDS for path in commands(load_command(name), f"siwc {name}")]
    assert [path for path in paths if f"`{path}" not in page] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", read(page)):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.+)", read(linked), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]
