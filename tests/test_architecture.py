"""The rules of the design that import-linter cannot express."""

import ast
import re
from pathlib import Path

import siwc_desktop
from siwc_desktop.core.home import Home
from siwc_desktop.core.parts import Parts
from siwc_desktop.core.policy.declarations import Section
from siwc_desktop.core.policy.formats import OTHER_SETTINGS
from siwc_desktop.core.provider import Provider
from siwc_desktop.core.settings import Settings

PACKAGE = Path(siwc_desktop.__file__).parent
FAULTS = r"\b(SiwcError|NetworkError|OSError|Exception|sqlite3\.Error)\b"


def matches(pattern, *folders):
    paths = [path for folder in folders for path in (PACKAGE / folder).rglob("*.py")]
    assert paths
    return [
        f"{path.name}: {found}" for path in paths for found in re.findall(pattern, path.read_text("utf-8"))
    ]


def test_the_provider_holds_no_part_in_public(tmp_path):
    """So mypy and ruff refuse a front end that reaches for one."""
    provider = Provider(Home(tmp_path))
    parts = {name for name in [*vars(provider._parts), *vars(Parts)] if not name.startswith("_")}
    assert {"vault", "tracker", "inference", "accounts", "settings"} <= parts
    assert parts & set(dir(provider)) == {"home", "endpoints", "clock", "store_problem", "aclose"}
    assert matches(r"core\.parts\b", "ui", "cli", "dsh", "diagnostics", "reset") == []


def test_each_error_that_is_dropped_has_its_reason_beside_it():
    def drops(node):
        if isinstance(node, ast.With):
            return any(re.match(rf"suppress\(.*{FAULTS}", ast.unparse(each)) for each in node.items)
        if isinstance(node, ast.ExceptHandler) and node.name is None:
            raises = any(isinstance(each, ast.Raise) for each in ast.walk(node))
            return not raises and re.search(FAULTS, ast.unparse(node.type))
        return False

    found = []
    for path in PACKAGE.rglob("*.py"):
        lines = path.read_text("utf-8").splitlines()
        for node in filter(drops, ast.walk(ast.parse("\n".join(lines)))):
            before, *after = lines[node.lineno - 2 : node.lineno + 1]
            if not (before.endswith('"""') or any("# " in line for line in (before, *after))):
                found.append(f"{path.relative_to(PACKAGE)}:{node.lineno}")
    assert found == []


def test_no_behaviour_depends_on_how_a_code_is_spelled():
    spelling = r"""\.code\.(?:startswith|endswith)|"\w+" in \w+\.code\b|\.code (?:==|!=|in) \(?"[A-Z]"""
    assert matches(spelling, "base", "core", "dsh", "diagnostics", "ui", "cli") == []


def test_only_the_loaders_import_by_name():
    """Neither ruff nor import-linter sees such an import."""
    found = {each.partition(":")[0] for each in matches(r"\b(?:resolve_name|import_module)\b", ".")}
    assert found == {"registry.py", "stalls.py", "menu.py", "main.py"}


def test_a_policy_file_may_hold_every_other_setting():
    assert set(Settings.__struct_encode_fields__) - set(Section) == OTHER_SETTINGS
