import json

import httpx
import pytest


@pytest.mark.parametrize("as_json", [False, True])
def test_it_prints_its_url_and_serves(siwc, as_json):
    with siwc.start("simulator", *["--json"] * as_json) as process:
        try:
            line = process.stdout.readline()
            url = json.loads(line)["url"] if as_json else line.strip()
            discovery = httpx.get(f"{url}/.well-known/openid-configuration", timeout=30)
        finally:
            process.terminate()
    assert discovery.json()["issuer"] == url


def test_a_taken_port_is_explained(siwc, simulator):
    assert "SIMULATOR_PORT_UNAVAILABLE" in siwc("simulator", "--port", simulator.port, expect=1).stderr
