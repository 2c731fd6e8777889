"""The manual names everything that exists, and nothing that does not."""

import ast
import re
from pathlib import Path

import click
import pytest

from siwc_desktop.cli.main import siwc

ROOT = Path(__file__).parent.parent
SOURCES = sorted((ROOT / "siwc_desktop").rglob("*.py"))
PAGES = [*ROOT.glob("*.md"), *(ROOT / "docs").glob("*.md")]
CODE = "[A-Z][A-Z_]{4,}"


def read(path):
    return path.read_text(encoding="utf-8")


def documented_codes():
    return set(re.findall(rf"^\| `({CODE})` \|", read(ROOT / "docs/errors.md"), re.MULTILINE))


def raised_codes():
    """Each upper-case literal that is followed by a message: in an error's arguments, or in a table's row."""
    for path in SOURCES:
        for node in ast.walk(ast.parse(read(path))):
            parts = node.args if isinstance(node, ast.Call) else getattr(node, "elts", [])
            if (
                len(parts) >= 2
                and isinstance(parts[0], ast.Constant)
                and re.fullmatch(CODE, str(parts[0].value))
            ):
                is_error = isinstance(node, ast.Call) and ast.unparse(node.func).endswith("Error")
                if is_error or ast.unparse(parts[1]).startswith(("tr(", "trn(", "noted(")):
                    yield parts[0].value


def test_every_error_code_is_explained():
    assert set(raised_codes()) - documented_codes() == set()


def test_every_explained_code_exists():
    code = "".join(map(read, [*SOURCES, *(ROOT / "resources/dsh-plugin").glob("*.js")]))
    assert documented_codes() - set(re.findall(CODE, code)) == set()


def commands(command=siwc, path="siwc"):
    yield path
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            yield from commands(command.get_command(context, name), f"{path} {name}")


def test_every_command_is_listed():
    page = read(ROOT / "docs/command-line.md")
    assert [command for command in commands() if f"`{command}" not in page] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", read(page)):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.+)", read(linked), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]
