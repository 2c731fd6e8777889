"""On loopback, what attached PDFs add to a step in the real DSH: CPU time, and the bytes uploaded.

It reads other processes' clocks, so it runs on Linux only.
"""

import asyncio
import statistics
import sys
import time
from itertools import count

from siwc_desktop.core.provider import Provider
from siwc_desktop.core.responses.request.pdfs import MAX_FILE_BYTES, MAX_TOTAL_BYTES
from siwc_desktop.core.settings import TransportMode
from tests.benchmarks.measure import MIB, SHORT, Row, resident_mib
from tests.support.hosts import WebHost
from tests.support.pdfs import files_of, sample_pdf
from tests.support.world import temporary_world

SIZES = {
    "no PDF": (),
    "a PDF of 100 KiB": (100 << 10,),
    f"{MAX_TOTAL_BYTES >> 20} MiB of PDFs": (MAX_FILE_BYTES, MAX_TOTAL_BYTES - MAX_FILE_BYTES),
}
_numbers = count()


def run():
    if sys.platform != "linux":
        return
    with temporary_world() as world, WebHost(world.dsh) as host:
        for transport in TransportMode:
            asyncio.run(Provider(world.home).set_transport(transport))
            conversation(host, world.simulator, (1000,))
            for name, sizes in SIZES.items():
                runs = [conversation(host, world.simulator, sizes) for _ in range(1 if SHORT else 3)]
                steps = {
                    "first step": [each[0] for each in runs],
                    "later step": [s for each in runs for s in each[1:]],
                }
                for step, samples in steps.items():
                    wall, dsh, bridge, sent = map(statistics.median, zip(*samples, strict=True))
                    yield Row(f"{transport}, {name}, {step}: until the service has it", wall)
                    yield Row("… CPU in DSH", dsh)
                    yield Row("… CPU in the bridge", bridge, resident=resident_mib(host.bridge().pid))
                    if sent:
                        yield Row("… uploaded", sent / MIB, unit="MiB")


def conversation(host, simulator, sizes):
    """The figures of four turns, of which the first attaches new files. DSH has stored them by then."""
    session, processes = host.session(), (host.pid, host.bridge().pid)
    files = [sample_pdf(str(next(_numbers)), size=size) for size in sizes]
    attached = [host.upload(session.id, "a.pdf", data) for data in files]
    time.sleep(0.5)  # DSH goes on working after a new session and an upload.

    def turn(blocks):
        def cpu():
            return [time.clock_gettime(~pid << 3 | 2) * 1000 for pid in processes]

        simulator.clear_requests()
        before, started = cpu(), time.monotonic()
        assert session.send_blocks([*blocks, {"type": "text", "text": "Go on."}])().outcome == "completed"
        used = [now - then for now, then in zip(cpu(), before, strict=True)]
        [record] = simulator.requests("responses")
        assert [data for _, data in files_of(record)] == files
        return (record.received_at - started) * 1000, *used, record.sent_size or 0

    return [turn(attached), turn([]), turn([]), turn([])]
