"""Fuzzes durations and the other typed values: python tests/fuzz/fuzz_durations.py -max_total_time=60"""

import sys

import atheris

with atheris.instrument_imports(include=["siwc_desktop"]):
    from siwc_desktop.core.policy.declarations import SETTINGS
    from siwc_desktop.core.policy.values import InvalidValue, from_typed, read_value, to_typed


def fuzz(data):
    typed = from_typed(data.decode(errors="replace"))
    for setting in SETTINGS.values():
        outcome = read_value(setting, typed)
        value = outcome.nearest if isinstance(outcome, InvalidValue) else outcome
        if value is not None:
            assert setting.kind.least <= value <= setting.kind.most
            assert read_value(setting, from_typed(to_typed(setting, value))) == value


if __name__ == "__main__":
    atheris.Setup(sys.argv, fuzz)
    atheris.Fuzz()
