"""Fuzzes the pasted callback address: python tests/fuzz/fuzz_redirect.py -max_total_time=60"""

import sys

import atheris

with atheris.instrument_imports(include=["siwc_desktop"]):
    from siwc_desktop.base.errors import SiwcError
    from siwc_desktop.core.accounts.redirect import Redirect

EXPECTED = Redirect("127.0.0.1:1455", "STATE")
#: The upper bytes stand for the long parts, which the fuzzer would not find by itself.
PARTS = (
    f"{EXPECTED.uri}?",
    "&state=STATE&",
    "&code=SECRET",
    "code_challenge=",
    "redirect_uri=",
    "%",
    "\udc80",
    "「",
)


def fuzz(data):
    text = "".join(chr(byte) if byte < 128 else PARTS[byte % len(PARTS)] for byte in data)
    try:
        fields = EXPECTED.pasted_fields(text)
    except SiwcError as error:
        if "SECRET" in repr(error):
            raise
    else:
        assert fields["state"] == "STATE"
        # Spaces change nothing, unless they break up what is dropped, or pass the size limit.
        if "\x1b" not in text and "amp;" not in text and len(text) < 8000:
            assert EXPECTED.pasted_fields(" ".join(text)) == fields


if __name__ == "__main__":
    atheris.Setup(sys.argv, fuzz)
    atheris.Fuzz()
