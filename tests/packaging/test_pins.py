import tomllib
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]


def unpinned(requirements, folder):
    lines = (ROOT / folder / "versions.txt").read_text().splitlines()
    pins = {canonicalize_name(name): pin for name, _, pin in (line.partition("==") for line in lines)}
    return [
        each.name
        for each in map(Requirement, requirements)
        if not (pin := pins.get(canonicalize_name(each.name))) or pin not in each.specifier
    ]


def test_every_dependency_is_pinned_within_its_range():
    assert unpinned(PROJECT["dependencies"], "packaging") == []


def test_every_tool_of_the_checks_is_pinned_within_its_range():
    tools = [text for text in PROJECT["optional-dependencies"]["dev"] if "==" not in text]
    assert unpinned(tools, "tests") == []
