import os
import shutil
import sys

import pytest

from siwc_desktop.core.accounts.key_files import KeyFiles
from tests.support.failures import fails

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no file store")

KEY = bytes(range(32))


@pytest.fixture
async def files(tmp_path):
    root = tmp_path / "above" / "home"
    files = KeyFiles(root, root / "accounts.json")
    await files.save("ab", KEY)
    (root / "accounts.json").touch(0o600)
    return files


def become_link(path):
    path.rename(moved := path.with_name("moved"))
    path.symlink_to(moved)
    if os.geteuid() == 0 and path.name == "above":
        os.lchown(path, 12345, -1)


def give_away(path):
    if os.geteuid() != 0:
        pytest.skip("only root can give a file away")
    os.chown(path, 12345, -1)


async def test_only_the_owner_has_access(files, tmp_path):
    assert await files.load("ab") == KEY
    assert {path.stat().st_mode & 0o777 for path in tmp_path.rglob("*")} == {0o600, 0o700}


@pytest.mark.parametrize(
    "place", ["above", "above/home", "above/home/accounts.json", "above/home/keys", "above/home/keys/ab.key"]
)
@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (become_link, "is a link"),
        (give_away, "another user"),
        (lambda path: path.chmod(0o777), "Other users"),
    ],
)
async def test_an_unsafe_place_is_refused_by_name(files, tmp_path, place, spoil, words):
    spoil(tmp_path / place)
    for action in (lambda: files.load("ab"), lambda: files.save("ab", b"other")):
        with fails("FILE_STORE_UNSAFE", words) as failure:
            await action()
        assert str(tmp_path / place) in failure.value.message


async def test_a_snapshot_of_hard_links_is_fine_until_it_opens_the_key_to_others(files, tmp_path):
    shutil.copytree(tmp_path / "above/home", snapshot := tmp_path / "snapshot", copy_function=os.link)
    assert await files.load("ab") == await KeyFiles(snapshot, snapshot / "accounts.json").load("ab") == KEY
    (snapshot / "keys/ab.key").chmod(0o640)
    with fails("FILE_STORE_UNSAFE", "have access"):
        await files.load("ab")


async def test_a_pipe_in_place_of_the_key_is_refused(files, tmp_path):
    os.mkfifo(tmp_path / "above/home/keys/cd.key", 0o600)
    with fails("FILE_STORE_UNSAFE", "not a regular file"):
        await files.load("cd")


async def test_a_sticky_shared_folder_above_and_a_readable_home_are_fine(files, tmp_path):
    (tmp_path / "above").chmod(0o1777)
    (tmp_path / "above/home").chmod(0o755)
    assert await files.load("ab") == KEY
