import pytest

from siwc_desktop.core.home import OFFICIAL, Home
from siwc_desktop.core.provider import Provider
from tests.support.failures import fails


def test_without_a_sandbox_the_destinations_are_the_official_ones(tmp_path):
    home = Home.from_environment({"SIWC_HOME": str(tmp_path)})
    assert home == Home(tmp_path, None, "keyring")
    assert home.endpoints == OFFICIAL == ("https://auth.openai.com", "https://api.openai.com/v1")


@pytest.mark.parametrize(
    "url",
    [
        "https://127.0.0.1:80",
        "http://localhost:80",
        "http://127.0.0.1",
        "http://127.0.0.1:99999",
        "http://127.0.0.1:80@example.test",
        "http://127.0.0.1:80/path",
        "http://127.0.0.1:80\n",
    ],
)
def test_a_sandbox_is_a_loopback_port_and_nothing_else(url):
    with fails("ENVIRONMENT_INVALID"):
        Home.from_environment({"SIWC_SANDBOX_URL": url})


def test_an_unknown_secret_store_is_refused():
    with fails("ENVIRONMENT_INVALID"):
        Home.from_environment({"SIWC_SECRET_STORE": "plain"})


async def test_sandbox_accounts_are_kept_apart_from_real_ones(signed_in):
    assert Provider(signed_in.home._replace(sandbox_url=None)).read_accounts().accounts == ()
