"""Sets the clock of any Python that has this folder in PYTHONPATH to TEST_TIME. The clock then runs on."""

import os
import time

_real = time.time
_offset = float(os.environ["TEST_TIME"]) - _real()
time.time = lambda: _real() + _offset
