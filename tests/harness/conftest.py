import pytest

from tests.support.world import temporary_world


@pytest.fixture(scope="module")
def shared_world():
    """For a module whose tests share one running DSH."""
    with temporary_world() as world:
        # DSH would save each session's model as the default, and compose the profile again twice for that.
        world.dsh.switch_off("config-editor", "settings")
        yield world
        assert not (log := world.home.root / "bridge.log").exists(), log.read_text()


@pytest.fixture
def service(shared_world):
    """The shared simulator, with nothing left over from another test."""
    simulator = shared_world.simulator
    simulator.clear_faults()
    simulator.clear_requests()
    simulator.respond_with(None)
    return simulator
