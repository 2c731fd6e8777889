"""Wine 10 has no junctions. In its test environment a copy of the folder stands in for one."""

import _winapi
import os
import shutil

_copies = set()
_unlink = os.unlink


def create_junction(target, link):
    _copies.add(shutil.copytree(target, link))


def unlink(path, **options):
    if os.fspath(path) in _copies:
        _copies.remove(os.fspath(path))
        shutil.rmtree(path)
    else:
        _unlink(path, **options)


_winapi.CreateJunction = create_junction
os.unlink = unlink
