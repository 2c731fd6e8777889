import os
import zlib

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from siwc_desktop.core.usage.entries import Purpose
from siwc_desktop.core.usage.live import Host, LiveFile, LiveRequest, Process, Stage, decode, encode, running
from siwc_desktop.dsh.restarts import restart_reasons

times = st.floats(0, 2**34)
requests = st.builds(
    LiveRequest, st.integers(0, 99), st.text(), st.sampled_from(Purpose), st.sampled_from(Stage), times, times
)
names = st.none() | st.text()
hosts = st.builds(Host, names, names, names, st.dictionaries(st.sampled_from(["app", "plugin"]), st.text()))
processes = st.builds(
    Process,
    st.just(1),
    st.text(),
    st.just(1),
    times,
    st.text(),
    st.none() | hosts,
    st.tuples(requests) | st.just(()),
)
IDLE = Process(1, "a", 1, 0, "1.0", Host("web"))


def checked(text):
    return b"%08x %b\n" % (zlib.crc32(text), text)


@given(processes, processes, st.integers(0))
def test_a_write_that_is_half_done_reads_as_the_old_state_or_the_new_or_none(old, new, cut):
    before, after = encode(old), encode(new)
    assert decode(after + before[len(after) :]) == new
    cut %= len(after)
    assert decode(after[:cut] + before[cut:]) in (old, new, None)
    assert restart_reasons(new) == ()


@given(
    st.binary(),
    st.sampled_from(Process.__struct_encode_fields__),
    st.recursive(
        st.none() | st.floats() | st.text(),
        lambda of: st.lists(of) | st.dictionaries(st.text(), of),
        max_leaves=4,
    ),
)
def test_no_content_raises(junk, key, value):
    assert decode(junk) is decode(checked(junk)) is None
    found = decode(checked(msgspec.json.encode({**msgspec.to_builtins(IDLE), key: value})))
    assert found is None or decode(encode(found)) == found


def test_a_file_without_an_owner_is_deleted_and_one_of_a_newer_version_is_left(tmp_path):
    ours, newer = LiveFile(tmp_path), LiveFile(tmp_path)
    (tmp_path / "killed.live").write_bytes(encode(IDLE))
    ours.write(IDLE)
    newer.write(msgspec.structs.replace(IDLE, version=2))
    assert len(list(tmp_path.iterdir())) == 2
    (tmp_path / "killed.live").touch()
    os.utime(tmp_path / "killed.live", (0, 0))
    assert running(tmp_path, 0) == [IDLE]
    ours.remove()
    assert (running(tmp_path, 0), len(list(tmp_path.iterdir()))) == ([], 1)
    newer.remove()


@pytest.mark.skipif(os.name == "nt", reason="Windows does not delete an open file")
def test_a_deleted_file_comes_back_at_the_next_change(tmp_path):
    ours = LiveFile(tmp_path)
    ours.write(IDLE)
    next(tmp_path.iterdir()).unlink()
    ours.write(IDLE)
    assert running(tmp_path, 0) == [IDLE]
    ours.remove()
