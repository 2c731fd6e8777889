import httpx
import pytest

from tests.simulator.client import Client


@pytest.fixture
def client(simulator):
    # Plain HTTP, so loading the trust store for each test would only cost time.
    with httpx.Client(base_url=simulator.url, trust_env=False, verify=False, timeout=30) as http:
        yield Client(simulator, http)


@pytest.fixture
def user(client):
    assert client.sign_in().status_code == 200
    return client
