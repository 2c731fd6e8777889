"""The threads that work on DSH. They serve nothing else, so a slow DSH cannot delay a save.

A cancelled operation returns once its child processes have ended; one that has begun to write finishes first.
"""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar

from siwc_desktop.base.i18n import tr
from siwc_desktop.base.waiting import until_done
from siwc_desktop.dsh.host.process import Job, JobCancelledError, JobStage, current_job

T = TypeVar("T")


class Workers:
    def __init__(self, tell: Callable[[str], object], after_writing: Callable[[], object]) -> None:
        self._tell, self._after_writing = tell, after_writing
        self._threads = ThreadPoolExecutor(4, thread_name_prefix="dsh")
        self._jobs: dict[asyncio.Future[Any], Job] = {}

    @property
    def idle(self) -> bool:
        return not self._jobs

    async def aclose(self) -> None:
        """Cancel every operation, and wait until its child processes have ended."""
        self._threads.shutdown(wait=False, cancel_futures=True)
        for job in self._jobs.values():
            job.cancel()
        for future in list(self._jobs):
            await until_done(future)

    async def run(self, work: Callable[[], T]) -> T:
        job: Job = current_job.get(Job(lambda: self._tell_if_waiting(job)))

        def run() -> T:
            current_job.set(job)
            return work()

        queued = self._threads.submit(run)
        future = asyncio.wrap_future(queued)
        self._jobs[future] = job
        try:
            await asyncio.wait([future])
            return future.result()
        except JobCancelledError:
            raise asyncio.CancelledError from None
        except asyncio.CancelledError:
            queued.cancel()
            job.cancel()
            if job.writing:
                with suppress(OSError):  # After a hang-up, nothing can be printed.
                    self._tell(tr("DSH is already being changed, so that change is finished first."))
            await until_done(future)
            raise
        finally:
            del self._jobs[future]
            if job.writing:
                self._after_writing()

    def _tell_if_waiting(self, job: Job) -> None:
        if job.stage is JobStage.WAITING:
            self._tell(tr("Waiting for another SIWC Desktop process to finish."))
