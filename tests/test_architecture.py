"""The rules of the design that import-linter cannot express."""

import re
from pathlib import Path

import siwc_desktop
from siwc_desktop.core.policy.declarations import Section
from siwc_desktop.core.policy.text import OTHER_SETTINGS
from siwc_desktop.core.settings import Settings

PACKAGE = Path(siwc_desktop.__file__).parent


def matches(pattern, *folders):
    paths = [path for folder in folders for path in (PACKAGE / folder).rglob("*.py")]
    assert paths
    return [
        f"{path.name}: {found}" for path in paths for found in re.findall(pattern, path.read_text("utf-8"))
    ]


def test_front_ends_call_the_provider_and_not_its_parts():
    parts = r"provider\.(?:vault|network|issuer|sessions|catalogs|inference|watch|timing)\.\w+"
    assert matches(parts, "ui", "cli", "dsh") == []


def test_no_behaviour_depends_on_how_a_code_is_spelled():
    spelling = r"""\.code\.(?:startswith|endswith)|"\w+" in \w+\.code\b|\.code (?:==|!=|in) \(?"[A-Z]"""
    assert matches(spelling, "base", "core", "dsh", "diagnostics", "ui", "cli") == []


def test_only_the_loaders_import_by_name():
    """Neither ruff nor import-linter sees such an import."""
    found = {each.partition(":")[0] for each in matches(r"\b(?:resolve_name|import_module)\b", ".")}
    assert found == {"registry.py", "stalls.py", "menu.py", "main.py"}


def test_a_policy_file_may_hold_every_other_setting():
    assert set(Settings.__struct_encode_fields__) - set(Section) == OTHER_SETTINGS
