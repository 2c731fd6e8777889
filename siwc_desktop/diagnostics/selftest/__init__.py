"""The self-test: the user's own DSH runs this app's plugin and bridge, against the simulator.

This module is cheap to import. The checks load on the test's own thread, when it runs.
"""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import TYPE_CHECKING

from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.waiting import until_done
from siwc_desktop.core.home import Home
from siwc_desktop.diagnostics.findings import Finding
from siwc_desktop.diagnostics.selftest.results import Result, SelfTestStep, remember, remembered
from siwc_desktop.dsh.host.process import Job, current_job

if TYPE_CHECKING:
    from siwc_desktop.dsh.host.profiles import Cli

__all__ = ["Result", "SelfTestStep", "remembered", "self_test"]


async def self_test(
    home: Home, cli: Cli, on_finding: Callable[[SelfTestStep, Finding], object]
) -> dict[SelfTestStep, Finding]:
    """Report each step in order, and remember the result in `home`.

    If it is cancelled, it returns once its processes and its folder are gone, and remembers nothing.
    """
    loop, job = asyncio.get_running_loop(), Job()

    def work() -> dict[SelfTestStep, Finding]:
        from siwc_desktop.diagnostics.selftest.checks import run_checks

        current_job.set(job)
        version, findings = cli.version, {}

        def report(step: SelfTestStep, finding: Finding) -> None:
            findings[step] = finding
            loop.call_soon_threadsafe(on_finding, step, finding)

        run_checks(cli, report)
        job.begin_writing()
        with suppress(SiwcError):  # The user still gets the result, and is offered the test again.
            remember(home, Result(str(cli.path), version, time.time(), findings))
        return findings

    with ThreadPoolExecutor(1, thread_name_prefix="self-test") as worker:
        future = loop.run_in_executor(worker, work)
        try:
            await asyncio.wait([future])
        except asyncio.CancelledError:
            job.cancel()
            await until_done(future)
            raise
    return future.result()
