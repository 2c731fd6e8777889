import sys

import pytest

from tests.faults.marathon import TURNS, run_marathon
from tests.faults.marathon_model import STEPS


@pytest.mark.skipif(sys.platform == "win32", reason="takes too long there")
def test_every_long_session_finishes():
    score = run_marathon(4, seed=1)
    assert (score.finished, score.failed, score.sessions_that_lost_their_instruction) == (4, {}, 0)
    assert score.steps >= 600
    assert score.summaries >= 10
    assert score.announced > 0
    assert len(score.events) >= 0.75 * (len(TURNS) + len(STEPS))
