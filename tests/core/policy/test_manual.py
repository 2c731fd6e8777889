"""Keeps docs/policy.md true to the declarations. Run as a module, it rewrites the table of settings."""

import re
from pathlib import Path

from siwc_desktop.core.policy.declarations import SETTINGS, ValueKind
from siwc_desktop.core.policy.rules import review
from siwc_desktop.core.policy.text import read_text
from siwc_desktop.core.policy.values import to_typed

PAGE = Path(__file__).parents[3] / "docs" / "policy.md"


def row(setting):
    least, most, default = (to_typed(setting, each) for each in (*setting.kind.value, setting.default))
    allowed = f"{least} {'or' if setting.kind is ValueKind.SWITCH else 'to'} {most}"
    cells = (f"`{setting.key}`", f"`{setting.section}`", setting.title, default, allowed, setting.help)
    return f"| {' | '.join(cells)} |\n"


def with_fresh_table(page):
    table = "| Key | Section | In the form | Default | Range | Meaning |\n|---|---|---|--:|---|---|\n"
    before, _, after = re.split(r"(?<=<!-- settings -->\n)(.*)(?=<!-- /settings -->)", page, flags=re.DOTALL)
    return before + table + "".join(map(row, SETTINGS.values())) + after


def test_the_table_of_settings_is_current():
    page = PAGE.read_text("utf-8")
    assert page == with_fresh_table(page), f"Run: python -m {__name__}"


def test_the_example_file_is_valid():
    [example] = re.findall(r"```yaml\n(.*?)```", PAGE.read_text("utf-8"), flags=re.DOTALL)
    assert len(review(read_text(example, PAGE).entries).accepted()) == 3


if __name__ == "__main__":
    PAGE.write_text(with_fresh_table(PAGE.read_text("utf-8")), "utf-8", newline="\n")
