"""Synthetic presets, and bundles made from them by the real code without running DSH."""

from pathlib import Path
from textwrap import indent

from siwc_desktop.base import yaml
from siwc_desktop.dsh.compaction.composition import Composition
from siwc_desktop.dsh.compaction.prepare import prepare
from siwc_desktop.dsh.compaction.survey import Survey
from siwc_desktop.dsh.contract import PINNED_DSH, STOCK_BACKEND
from siwc_desktop.dsh.host.patch_files import PatchFile

PROVIDER = "- id: siwc-desktop-dsh\n  name: siwc-desktop-dsh\n"
BACKEND = f"- id: compaction-basic\n  name: '{STOCK_BACKEND}'\n"
TUNED = f"{BACKEND}  config:\n    thresholdRatio: 0.7\n    auto: true\n"


def group(rows=TUNED, keys="  isolate:\n    compaction: true\n"):
    return f"- id: compaction\n  name: cordis:group\n  group: true\n{keys}  config:\n{indent(rows, '    ')}"


def preset(name="mine", plugins=None):
    head = f"- id: preset-{name}\n  name: '@deepseek-ai/dsh-agent-preset'\n  config:\n    id: {name}\n"
    return f"{head}    plugins:\n{indent(plugins or tool(0) + group(), '      ')}"


def tool(number):
    return (
        f"- id: tool-{number}\n  name: '@example/tool-{number % 97}'\n"
        f"  disabled: !!js process.platform === 'win32'\n  config:\n    maxBytes: {1000 + number}\n"
        f"    hint: >-\n      Use tool {number} when the task calls for it,\n      and say what it found.\n"
        f"    tags:\n      - t{number % 13}\n"
    )


def inserted(rows):
    return f"- insert:\n{indent(rows, '    ')}"


def survey_of(dump, user_patch=None, version=PINNED_DSH):
    composition = Composition(f"# == team-bundle\n{PROVIDER}{dump}")
    files = (
        [PatchFile(Path("mine.yml"), user_patch, yaml.parse(user_patch, "mine.yml"))] if user_patch else []
    )
    return Survey("web", version, composition, composition, files)


def large_dump(lines):
    """Presets of about 200 lines each."""
    tools = (
        "".join(tool(20 * number + each) for each in range(19)) for number in range(max(1, lines // 207))
    )
    return "".join(preset(f"p{number}", rows + group()) for number, rows in enumerate(tools))


def large_bundle(lines):
    return prepare(survey_of(large_dump(lines))).bundle
