"""Fuzzes policy files and the text view: python tests/fuzz/fuzz_policy_text.py -max_total_time=60"""

import sys

import atheris

with atheris.instrument_imports(include=["siwc_desktop"]):
    from siwc_desktop.base.errors import SiwcError
    from siwc_desktop.core.policy.declarations import SETTINGS
    from siwc_desktop.core.policy.formats import Format, read_bytes, read_text, write_text
    from siwc_desktop.core.policy.rules import review, with_fix

# Bytes from 0x80 on stand for whole words, which a fuzzer would take long to find.
WORDS = [
    *(f"{key}: " for key in (*SETTINGS, "requestPolicy", "limits", "version")),
    *(
        "\n  ",
        "true",
        "always",
        "90s",
        "4 min",
        "180000",
        ".nan",
        "!!js ",
        "&a ",
        "*a",
        "/*",
        "*/",
        "// ",
        "秒",
    ),
    *("\ufeff", "\u2028", '"\\ud800"', "9" * 5000, "1e999", "0x"),
]


def fuzz(data):
    text = "".join(WORDS[byte % len(WORDS)] if byte >= 0x80 else chr(byte) for byte in data)
    try:
        entries = read_bytes(text.encode(), "policy").entries
        values, problems = review(entries)
    except SiwcError:
        return
    for form in Format:
        again = review(read_text(write_text(entries, form), "policy").entries)
        assert (again.values, len(again.problems)) == (values, len(problems))
    for problem in problems:
        str(problem).encode()
        assert len(review(with_fix(entries, problem)).problems) < len(problems)


if __name__ == "__main__":
    atheris.Setup(sys.argv, fuzz)
    atheris.Fuzz()
