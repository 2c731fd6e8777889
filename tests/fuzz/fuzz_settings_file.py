"""Fuzzes the import of settings: python tests/fuzz/fuzz_settings_file.py -max_total_time=60"""

import sys

import atheris

with atheris.instrument_imports(include=["siwc_desktop"]):
    from siwc_desktop.base.errors import SiwcError
    from siwc_desktop.core.policy.declarations import SETTINGS
    from siwc_desktop.core.settings import AddedModel, ModelChoices, NetworkSettings, Settings
    from siwc_desktop.core.transfer.file import FORMAT, export_bytes, parse
    from siwc_desktop.core.transfer.plan import plan_import

STRUCTS = (Settings, NetworkSettings, ModelChoices, AddedModel)
# Bytes from 0x80 on stand for whole words, which a fuzzer would take long to find.
WORDS = [
    *(
        f'"{key}":'
        for key in (*SETTINGS, *(key for each in STRUCTS for key in each.__struct_encode_fields__))
    ),
    *(f'"{key}":{{' for key in ("network", "requestPolicy", "limits", "models", "contextOverrides", "m")),
    *('"http"', '"socks5"', '"dark"', '"90s"', '"/"', '"\\u0000"', '"\\ud800"', '"\\u202e"', '"[::1]"', "}}"),
    *("true", "null", "NaN", "1e999", "8080", "9" * 30, "9" * 5000, "[" * 2000),
]


def fuzz(data):
    text = "".join(WORDS[byte % len(WORDS)] if byte >= 0x80 else chr(byte) for byte in data)
    for file in (data, f'{{"format":"{FORMAT}","version":1,{text}}}'.encode()):
        try:
            plan = plan_import(Settings(), parse(file, "file"))
        except SiwcError as error:
            str(error).encode()
            continue
        assert parse(export_bytes(plan.after), "file") == plan.after
        for change in plan.changes:
            assert f"{change.title}{change.in_words(change.old)}{change.in_words(change.new)}".encode()


if __name__ == "__main__":
    atheris.Setup(sys.argv, fuzz)
    atheris.Fuzz()
