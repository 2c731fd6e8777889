import pytest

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
