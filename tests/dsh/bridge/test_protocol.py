import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from siwc_desktop import RESOURCES, __version__
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.core.policy.declarations import SETTINGS
from siwc_desktop.core.responses.request.conversation import decode_request
from siwc_desktop.dsh.bridge.protocol import Stream, parse_line
from siwc_desktop.dsh.contract import CONTRACT, PLUGIN_PACKAGE, PROVIDER_ID


def test_the_plugin_and_the_package_agree_on_names_and_versions():
    manifest = json.loads((RESOURCES / "dsh-plugin" / "package.json").read_bytes())
    assert (manifest["name"], manifest["version"], CONTRACT.route) == (
        PLUGIN_PACKAGE,
        __version__,
        PROVIDER_ID,
    )
    assert manifest["engines"]["dsh"] == f">={CONTRACT.oldest_dsh}"
    assert "dependencies" not in manifest


def test_the_plugins_fallback_limits_are_the_defaults_of_the_settings():
    for key, limit in CONTRACT.summary_limits.items():
        assert limit.default == SETTINGS[key].default


def test_no_variable_that_steers_python_tls_or_the_keyring_is_inherited():
    steering = ("SIWC", "PYTHON", "KEYRING", "SSL", "CA_BUNDLE", "LD_", "DYLD_")
    assert not [name for name in CONTRACT.environment if any(part in name.upper() for part in steering)]


def test_the_request_is_left_undecoded():
    assert parse_line(b'{"type":"stream","id":7,"credit":2}\tnot\tJSON\n') == (Stream(7, 2), b"not\tJSON\n")


@pytest.mark.parametrize(
    "line",
    [
        b"\n",
        b"hello\n",
        b"[]\n",
        b'{"type":"dance"}\n',
        b'{"type":"stream","id":1}\n',
        b'{"type":"more","id":1,"credit":1000000000}\n',
        b'{"type":"model","id":1,"credit":1,"slug":"\xff"}\n',
        b'{"type":"cancel","id":1,"x":' + b"[" * 100_000,
    ],
    ids=range(8),
)
def test_a_bad_header_is_a_protocol_error(line):
    with pytest.raises(SiwcError, match="BRIDGE_PROTOCOL_ERROR"):
        parse_line(line)


@given(st.text(), st.binary())
def test_any_slug_and_payload_survive_the_framing(slug, payload):
    header = json.dumps({"type": "model", "id": 1, "credit": 1, "slug": slug}).encode()
    message, rest = parse_line(header + b"\t" + payload)
    assert (message.slug, rest) == (slug, payload)


def test_a_huge_number_in_a_skipped_field_is_skipped_beside_half_an_emoji():
    payload = b'{"model":"m","messages":[],"sessionId":"s\\ud83d","skipped":' + b"9" * 5000 + b"}"
    assert decode_request(payload).session_id == "s\ud83d"
