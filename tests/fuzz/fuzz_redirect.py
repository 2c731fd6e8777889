"""Fuzzes the pasted callback address: python tests/fuzz/fuzz_redirect.py -max_total_time=60"""

import sys

import atheris

with atheris.instrument_imports(include=["siwc_desktop"]):
    from siwc_desktop.base.errors import SiwcError
    from siwc_desktop.core.accounts.redirect import Redirect

EXPECTED = Redirect("127.0.0.1:1455", "STATE")
#: Single bytes stand for the long parts, which the fuzzer would not find by itself.
PARTS = {1: EXPECTED.uri, 2: "state=STATE", 3: "code=SECRET", 4: "code_challenge=", 5: "redirect_uri="}


def fuzz(data):
    text = data.decode(errors="surrogateescape").translate(PARTS)
    try:
        fields = EXPECTED.pasted_fields(text)
    except SiwcError as error:
        if "SECRET" in repr(error):
            raise
    else:
        assert fields["state"] == "STATE"
        assert EXPECTED.pasted_fields(" ".join(text)) == fields or "\x1b" in text or "amp;" in text


if __name__ == "__main__":
    atheris.Setup(sys.argv, fuzz)
    atheris.Fuzz()
