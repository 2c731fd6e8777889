"""Fuzzes the live file and `--since`: python tests/fuzz/fuzz_usage.py -max_total_time=60"""

import sys
import time
import zlib

import atheris

with atheris.instrument_imports(include=["siwc_desktop"]):
    from siwc_desktop.core.usage.live import decode, encode
    from siwc_desktop.core.usage.periods import day_of, parse_since

NOW = time.time()
START = b'{"version":1,"id":"a","pid":1,"startedAt":0,"appVersion":"1"'


def fuzz(data):
    moment = parse_since(data.decode(errors="replace"), NOW)
    assert moment is None or day_of(moment) <= day_of(NOW)
    for text in (data, START + data):
        if process := decode(b"%08x %b\n" % (zlib.crc32(text), text)):
            assert decode(encode(process)) == process


if __name__ == "__main__":
    atheris.Setup(sys.argv, fuzz)
    atheris.Fuzz()
