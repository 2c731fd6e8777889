import asyncio
import errno
import os
import sys

import msgspec
import pytest

from siwc_desktop.base.document import Document
from siwc_desktop.base.files import read_limited, write_atomically
from siwc_desktop.base.locks import locked, locked_async
from tests.support.failures import fails


class Counter(msgspec.Struct, frozen=True):
    version: int = 1
    count: int = 0


def increment(counter):
    return Counter(count=counter.count + 1)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "counter.json"


async def test_concurrent_updates_lose_nothing(path):
    await asyncio.gather(*(Document(path, Counter()).update(increment) for _ in range(20)))
    assert Document(path, Counter()).read().count == 20


def test_a_change_of_equal_size_and_time_is_noticed(path):
    document = Document(path, Counter())
    document.update_blocking(increment)
    first, facts = document.read(), path.stat()
    assert document.read() is first
    path.write_bytes(path.read_bytes().replace(b'"count": 1', b'"count": 7'))
    os.utime(path, ns=(facts.st_atime_ns, facts.st_mtime_ns))
    assert document.read().count == 7


def test_a_file_saved_by_notepad_opens(path):
    path.write_bytes(b'\xef\xbb\xbf{\r\n\t"version": 1,\r\n\t"count": 3\r\n}')
    assert Document(path, Counter()).read().count == 3


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "truncated"),
        (b'{"version": 1, "count": "x"}', r"\$.count"),
        (b'{"count": 1}', "version"),
        (b"\xff\xfe{\x00", "utf-8"),
        (b'{"version": 2, "count": []}', "newer SIWC Desktop"),
    ],
)
def test_a_file_that_cannot_be_understood_is_left_intact(path, content, words):
    path.write_bytes(content)
    with fails("STORE_INVALID", words):
        Document(path, Counter()).update_blocking(increment)
    assert path.read_bytes() == content


@pytest.mark.parametrize(
    ("call", "number"), [("fsync", errno.ENOSPC), ("open", errno.EROFS), ("replace", errno.EIO)]
)
def test_a_failed_write_names_its_cause_and_keeps_the_old_file(path, monkeypatch, call, number):
    def refuse(*arguments, **options):
        raise OSError(number, os.strerror(number))

    document = Document(path, Counter())
    document.update_blocking(increment)
    with monkeypatch.context() as patch:
        patch.setattr(os, call, refuse)
        with fails("STORE_UNWRITABLE", os.strerror(number)):
            document.update_blocking(increment)
    assert document.read().count == 1
    assert not list(path.parent.glob("*.tmp"))


def test_drafts_of_a_killed_writer_are_cleared(path):
    (draft := path.with_name(".counter.json.00.tmp")).write_text("half")
    Document(path, Counter()).update_blocking(increment)
    assert not draft.exists()


def test_a_file_past_the_limit_is_refused(path):
    path.write_bytes(b"12345")
    assert read_limited(path, 5) == b"12345"
    with fails("FILE_TOO_LARGE"):
        read_limited(path, 4)


@pytest.mark.skipif(sys.platform == "win32", reason="links need a privilege, and there are no FIFOs")
def test_a_link_is_written_through_and_a_pipe_is_refused(path):
    (link := path.with_name("link.json")).symlink_to(path)
    write_atomically(link, b"new")
    assert (link.is_symlink(), path.read_bytes()) == (True, b"new")
    os.mkfifo(pipe := path.with_name("pipe"))
    with fails("STORE_UNWRITABLE", "not a regular file"):
        write_atomically(pipe, b"new")


async def test_a_held_lock_is_reported_and_then_free(path):
    with locked(path), fails("STORE_BUSY"):
        async with locked_async(path, timeout=0.02):
            pass
    async with locked_async(path, timeout=0):
        pass
