import pytest

from tests.support.window import application, qt_loop


def pytest_asyncio_loop_factories(config, item):
    return {"qt": qt_loop}


@pytest.fixture(scope="session")
def qapp():
    return application()
