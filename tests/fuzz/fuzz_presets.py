"""Any preset is either refused, or bundled in a way that the independent verdict finds clean.

python -m tests.fuzz.fuzz_presets -max_total_time=60   (needs atheris)
"""

import sys

import atheris

with atheris.instrument_imports(include=["siwc_desktop.core", "siwc_desktop.dsh.compaction"]):
    from siwc_desktop.base import yaml
    from siwc_desktop.base.errors import SiwcError
    from siwc_desktop.base.files import normalized_text
    from siwc_desktop.dsh.compaction.coverage import coverage_of
    from siwc_desktop.dsh.compaction.prepare import prepare
    from siwc_desktop.dsh.compaction.verdict import judge
    from tests.support.presets import BACKEND, TUNED, group, preset, survey_of

SEEDS = [preset(), preset(plugins=group(BACKEND)), TUNED, group(preset(), keys=""), preset("a") + preset("b")]
WORDS = [
    "\n",
    "  ",
    "- ",
    ": ",
    "{",
    "}",
    "[",
    "]",
    ", ",
    " #",
    "&a ",
    "*a",
    "!!js ",
    "|+\n",
    ">-\n",
    "'",
    '"',
]
WORDS += [
    "config: ",
    "disabled: ",
    "group: true",
    "id: ",
    "name: ",
    "token: x",
    "\u2028",
    "\t",
    "~",
    "1e3",
    "中",
]


def edited(data):
    """Each four bytes cut a little out of a seed and put a word in."""
    text = SEEDS[data[0] % len(SEEDS)]
    for high, low, cut, word in zip(*[iter(data[1:41])] * 4, strict=False):
        at = (high << 8 | low) % (len(text) + 1)
        text = (
            text[:at] + (WORDS[word % len(WORDS)] if word > 63 else "") + text[at + cut % 64 * (cut > 127) :]
        )
    return text


def check(data):
    if not data:
        return
    text = edited(data)
    try:
        # DSH's dump never has anchors, whatever the user's file has.
        dump = yaml.dump(yaml.load(text, "fuzz"))
        coverage_of(survey_of(dump, text))
        survey = survey_of(dump if "&" in text else text)
        bundle = prepare(survey).bundle
    except SiwcError:
        return
    verdict = judge(bundle).against(survey.base.root)
    assert verdict.clean, (verdict.findings, text, normalized_text(bundle.patch))


if __name__ == "__main__":
    atheris.Setup(sys.argv, check)
    atheris.Fuzz()
