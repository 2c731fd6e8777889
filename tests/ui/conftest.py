import pytest

from siwc_desktop.core.provider import Provider
from siwc_desktop.ui.pages.registry import preload_pages
from tests.support.window import application, qt_loop


def pytest_asyncio_loop_factories(config, item):
    return {"qt": qt_loop}


@pytest.fixture(scope="session")
def qapp():
    return application()


@pytest.fixture(scope="session", autouse=True)
def _no_events_between_phases():
    """pytest-qt would run a fixture's tasks between set-up and test, while their loop is not running."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("pytestqt.plugin._process_events", lambda: None)
        yield


@pytest.fixture(scope="session", autouse=True)
def _preloaded():
    """A window imports these on a thread. Beside a polling test, that can take a minute under Wine."""
    Provider.preload()
    preload_pages()
