import gc
import os
import sys

import certifi
import pytest
from hypothesis import settings

from siwc_desktop.core.home import Home
from siwc_desktop.core.provider import Provider
from siwc_desktop.simulator import Simulator
from tests.support.accounts import sign_in
from tests.support.commands import Siwc

pytest_plugins = ["tests.support.dsh", "tests.support.keyrings"]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

# Otherwise each of some hundred Python processes would compile our sources again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False

# A deprecation fails a child process too. Isolated mode ignores this, so a bridge needs -W.
os.environ["PYTHONWARNINGS"] = "error::DeprecationWarning,error::PendingDeprecationWarning"

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
if sys.platform == "win32":  # There, that platform finds no fonts by itself.
    os.environ.setdefault("QT_QPA_FONTDIR", rf"{os.environ['SYSTEMROOT']}\Fonts")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "secret_service" in item.fixturenames:
            item.add_marker("secret_service")


def pytest_collection_finish():
    gc.freeze()  # Or each full collection would scan every module and every collected test.


@pytest.fixture(scope="session", autouse=True)
def _apart_from_the_user(tmp_path_factory):
    """No test sees the proxies, data, keyring or DSH of whoever runs it, or can reach OpenAI."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.upper().endswith("_PROXY") or name.startswith(("SIWC_", "DSH_")):
                patch.delenv(name)
        patch.setenv("SIWC_HOME", str(tmp_path_factory.mktemp("siwc-home")))
        patch.setenv("SIWC_SANDBOX_URL", "http://127.0.0.1:9")
        patch.setenv("LANGUAGE", "en")
        patch.setenv("DSH_HOME", str(tmp_path_factory.mktemp("dsh-home")))
        patch.setenv("DBUS_SESSION_BUS_ADDRESS", f"unix:path={tmp_path_factory.mktemp('bus')}/absent")
        # OpenSSL then reads the system's certificates from their folder as needed, not all for each client.
        one_certificate = tmp_path_factory.mktemp("trust") / "one.pem"
        first, end, _ = certifi.contents().partition("-----END CERTIFICATE-----\n")
        one_certificate.write_text(first + end)
        patch.setenv("SSL_CERT_FILE", str(one_certificate))
        yield


@pytest.fixture
def simulator():
    with Simulator() as running:
        yield running


@pytest.fixture
def home(tmp_path, simulator):
    """A new data folder that points at the simulator. Windows has no file store."""
    return Home(tmp_path / "siwc home 数据", simulator.url, "keyring" if sys.platform == "win32" else "file")


@pytest.fixture
async def provider(home):
    provider = Provider(home)
    yield provider
    await provider.aclose()


@pytest.fixture
async def signed_in(provider):
    """The provider, with one account signed in."""
    await sign_in(provider)
    return provider


@pytest.fixture
def siwc(home):
    return Siwc(home)
