import pytest

from tests.released.samples import RELEASE_0_2_0, Sample


@pytest.fixture
def release():
    """The latest, for a test of what the earlier ones did not store."""
    return RELEASE_0_2_0


@pytest.fixture
def sample(release, dsh_home, simulator, monkeypatch):
    unpacked = Sample(release, dsh_home, simulator)
    unpacked.restore_simulator(monkeypatch)
    return unpacked
