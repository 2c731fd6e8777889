import json

import pytest
from msgspec.structs import replace

from siwc_desktop.base.errors import SiwcError
from siwc_desktop.core.settings import Settings, SettingsFile

BROKEN = [
    (b'{"version": 1, "requestPolicy": {', "truncated"),
    (b'{"version": 2}', "newer"),
    (b'{"version": 1, "requestPolcy": {}}', "requestPolcy"),
    (b'{"version": 1, "requestPolicy": {"maxRetries": "always"}}', "maxRetries"),
    (b'{"version": 1, "requestPolicy": {"responseHeadersTimeoutMs": 90000}}', "explicitly"),
    (b'{"version": 1, "contextOverrides": {"model": 0}}', "contextOverrides"),
]


@pytest.fixture
def file(tmp_path):
    return SettingsFile(tmp_path / "settings.json")


def test_no_file_means_nothing_is_set(file):
    assert file.read() == Settings()
    assert not file.path.exists()


async def test_only_what_is_set_is_stored_even_at_its_default(file):
    await file.update(lambda stored: stored.with_policy({"maxRetries": 5, "maxEventBytes": "1 KiB"}))
    stored = json.loads(file.path.read_bytes())
    assert (stored["requestPolicy"], stored["limits"]) == ({"maxRetries": 5}, {"maxEventBytes": 1024})
    assert (stored["connection"], stored["compaction"]) == ({}, {})
    assert file.read() is file.read()
    assert file.read().policy.max_event_bytes == 1024


@pytest.mark.parametrize(("data", "cause"), BROKEN)
async def test_a_broken_file_is_reported_and_left_intact(file, data, cause):
    file.path.write_bytes(data)
    for use in (file.read, file.current, lambda: file.update_blocking(lambda stored: Settings())):
        with pytest.raises(SiwcError, match=f"(?s)SETTINGS_INVALID.*{cause}"):
            use()
    assert file.path.read_bytes() == data


async def test_a_running_process_keeps_its_last_good_copy(file):
    await file.update(lambda stored: stored.with_policy({"maxRetries": 2}))
    for data, _ in BROKEN:
        file.path.write_bytes(data)
        assert file.current().policy.max_retries == 2
    file.path.write_bytes(
        b'\xef\xbb\xbf{\r\n\t"version": 1, "requestPolicy": {"catalogTimeoutMs": "9s"}}\r\n'
    )
    assert file.current().policy.catalog_timeout_ms == 9000


@pytest.mark.parametrize(
    "change", [{"request_policy": {"timing": 1}}, {"language": "xx"}, {"context_overrides": {"model": -1}}]
)
async def test_what_could_not_be_loaded_is_not_saved(file, change):
    with pytest.raises(SiwcError, match="_INVALID"):
        await file.update(lambda stored: replace(stored, **change))
    assert not file.path.exists()
