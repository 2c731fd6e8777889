"""A short, seeded run. `python -m tests.faults` is the long one."""

import sys

import pytest

from tests.faults import kills

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs fork and SIGSTOP")


@pytest.mark.xdist_group("kills")
@pytest.mark.parametrize("scenario", [kills.SignIn, kills.Refresh, kills.SettingsSave])
def test_a_kill_leaves_every_file_whole_and_no_lock_held(scenario, home, simulator):
    assert kills.kill_repeatedly(scenario(home), simulator, kills=6).total() == 6


@pytest.mark.xdist_group("kills")
@pytest.mark.parametrize(
    ("scenario", "pnpm"), [(kills.Install, False), (kills.Rollback, True), (kills.DefaultModel, False)]
)
def test_dsh_boots_after_a_kill_and_the_operation_can_be_finished(scenario, pnpm, home, dsh_home, simulator):
    dsh_home.use_pnpm(pnpm)
    assert kills.kill_repeatedly(scenario(home, dsh_home), simulator, kills=1).total() == 1
