import sys

import pytest

from tests.faults.endurance import endure


@pytest.mark.skipif(sys.platform == "win32", reason="stops a process by a signal")
def test_every_task_finishes():
    score = endure(32, seed=1, disturb_every=7, outage_seconds=2)
    assert (score.finished, score.stopped, score.wrong_answers, score.tools_run_twice) == (32, {}, 0, 0)
    assert (score.signed_in, score.usage_limit_requests) == (True, 1)
    assert len(score.disturbances) == 4
    assert len(score.faults) >= 10
    assert score.refreshes >= 2
