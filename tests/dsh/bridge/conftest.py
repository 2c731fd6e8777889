import pytest

from tests.support.accounts import sign_in_blocking
from tests.support.bridge import BridgeClient


@pytest.fixture
def bridge(home):
    """A greeted bridge with an account signed in. It must leave cleanly and silently."""
    sign_in_blocking(home)
    with BridgeClient(home) as client:
        client.greet()
        yield client
        assert (client.close(), client.process.returncode) == ("", 0)
    assert not (home.root / "bridge.log").exists()
