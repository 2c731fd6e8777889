import base64
import random
import zlib

from siwc_desktop.core.network.deflate import Deflater, _lacks_repeats

FRAGMENT = 64 << 10


def test_a_change_of_strategy_keeps_the_stream_whole_and_as_small():
    noise = base64.b64encode(random.Random(0).randbytes(FRAGMENT // 4 * 3))
    repeats = base64.b64encode(b"0 0 m 10 10 l S\n" * 3072)
    text = b'{"text":"Read this."},' * 2000
    assert [_lacks_repeats(each) for each in (noise, repeats, text)] == [True, False, False]
    fragments = [text, noise, noise[::-1], text, repeats, noise, text[:100], text[:100]]

    def deflated(compressor):
        return b"".join(compressor.compress(each) + compressor.flush(zlib.Z_SYNC_FLUSH) for each in fragments)

    ours = deflated(Deflater(15))
    assert zlib.decompressobj(-15).decompress(ours) == b"".join(fragments)
    assert len(ours) <= len(deflated(zlib.compressobj(wbits=-15)))
