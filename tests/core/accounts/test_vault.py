import asyncio
import os
import shutil
import signal
import sys
from contextlib import aclosing
from functools import partial

import pytest
from msgspec.structs import replace

from siwc_desktop.core.accounts.keyring import Keyring
from siwc_desktop.core.accounts.store import SecretStore, Status
from siwc_desktop.core.provider import Provider
from siwc_desktop.simulator import approve
from tests.support.accounts import sign_in
from tests.support.failures import fails


@pytest.fixture
def home(home):
    return home._replace(secret_store="keyring")


def restarted(provider, **options):
    return aclosing(Provider(provider.home, **options))


def stored_bytes(home):
    return b"".join(path.read_bytes() for path in home.root.rglob("*") if path.is_file())


async def test_the_key_is_in_the_keyring_and_no_file_holds_a_secret(secret_service, provider, simulator):
    await provider._parts.vault.check()
    assert not secret_service.keys()
    assert not provider.home.root.exists()

    await sign_in(provider)
    await provider._parts.vault.set_proxy_password("pässword-密码", "stamp")
    ((name, key),) = secret_service.keys().items()
    assert name == provider.read_accounts().key.id
    for secret in (key.decode(), "pässword-密码", *simulator.issued_tokens):
        assert secret.encode() not in stored_bytes(provider.home)
    async with restarted(provider) as later:
        assert (await later._parts.sessions.access()).token in simulator.issued_tokens
        assert await later._parts.vault.proxy_password("stamp") == "pässword-密码"


async def test_a_locked_keyring_is_not_a_sign_out(secret_service, provider):
    account = await sign_in(provider)
    before = provider.home.accounts_file.read_bytes()
    secret_service.lock()
    async with restarted(provider) as later:
        for action in (
            later._parts.sessions.access,
            later._parts.vault.check,
            partial(later.sign_out, account.id),
        ):
            with fails("KEYRING_LOCKED"):
                await action()
        with fails("KEYRING_LOCKED"):
            await later.sign_in(pytest.fail)
    assert provider.home.accounts_file.read_bytes() == before


async def test_a_keyring_that_never_answers_ends_at_the_deadline(secret_service, provider):
    await sign_in(provider)
    daemon = secret_service.daemon_pid()
    os.kill(daemon, signal.SIGSTOP)
    keyring = Keyring(timeout=0.2)
    async with restarted(provider, keyring=keyring) as later:
        with fails("KEYRING_LOCKED"):
            await later._parts.sessions.access()
        os.kill(daemon, signal.SIGCONT)
        keyring._timeout = 30
        assert await later._parts.sessions.access()


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a keyring")
async def test_with_no_keyring_the_file_is_a_choice_and_never_a_fallback(provider, simulator):
    with fails("KEYRING_UNAVAILABLE", "owner-only file"):
        await provider.sign_in(pytest.fail)
    assert provider.read_accounts().key is None

    await provider._parts.vault.move_to(SecretStore.FILE)
    await sign_in(provider)
    async with restarted(provider) as later:
        assert later.secret_store is SecretStore.FILE
        assert (await later._parts.sessions.access()).token in simulator.issued_tokens


async def test_a_lost_key_is_replaced_only_by_signing_in_again(secret_service, provider, simulator):
    first = await sign_in(provider)
    second = await sign_in(provider, partial(approve, account="pro"), new=True)
    before = provider.home.accounts_file.read_bytes()
    secret_service.lose_keys()

    async with restarted(provider) as later:
        with fails("KEY_LOST", "Sign in again"):
            await later._parts.sessions.access()
        abandoned = asyncio.ensure_future(later.sign_in(lambda url: abandoned.cancel()))
        await asyncio.wait([abandoned])
    assert (provider.home.accounts_file.read_bytes(), secret_service.keys()) == (before, {})

    await sign_in(provider, account_id=first.id)
    async with restarted(provider) as later:
        assert await later._parts.sessions.access()
    kept = provider.read_accounts().get(second.id)
    assert (kept.status, kept.client_id) == (Status.SIGN_IN_REQUIRED, second.client_id)
    assert len(simulator.registrations) == 2


async def test_moving_the_store_takes_a_running_process_along(secret_service, provider):
    await sign_in(provider)
    await provider._parts.vault.set_proxy_password("pw", "stamp")
    access = await provider._parts.sessions.access()
    async with restarted(provider) as window:
        await window._parts.vault.move_to(SecretStore.FILE)
        assert not secret_service.keys()
        renewed = await provider._parts.sessions.access(rejected=access)

        await window._parts.vault.move_to(SecretStore.KEYRING)
        assert not list(provider.home.root.rglob("*.key"))
        assert await window._parts.sessions.access() == renewed
        assert await window._parts.vault.proxy_password("stamp") == "pw"


async def test_nothing_but_a_sign_in_or_sign_out_gives_up_stranded_tokens(secret_service, provider):
    account = await sign_in(provider)
    await provider._parts.vault.set_proxy_password("old", "stamp")
    before = provider.home.accounts_file.read_bytes()
    secret_service.lose_keys()
    async with restarted(provider) as later:
        with fails("PROXY_PASSWORD_LOST"):
            await later._parts.vault.proxy_password("stamp")
        with fails("TOKENS_STRANDED"):
            await later._parts.vault.set_proxy_password("new", "stamp")
        with fails("TOKENS_STRANDED"):
            await later._parts.vault.move_to(SecretStore.FILE)
        assert provider.home.accounts_file.read_bytes() == before

        with fails("REMOTE_REVOCATION_UNCONFIRMED"):
            await later.sign_out(account.id)
        await later._parts.vault.set_proxy_password("new", "stamp")
        assert await later._parts.vault.proxy_password("stamp") == "new"
        assert await later._parts.vault.proxy_password("of another proxy") is None


async def test_two_homes_keep_separate_keys(secret_service, provider, tmp_path):
    async with aclosing(Provider(provider.home._replace(root=tmp_path / "other"))) as other:
        await asyncio.gather(sign_in(provider), sign_in(other))
    assert len(secret_service.keys()) == 2


@pytest.mark.parametrize("copy_takes_the_name", [False, True])
async def test_a_copy_of_the_folder_leaves_the_originals_key(secret_service, provider, copy_takes_the_name):
    await sign_in(provider)
    original, copy = provider.home, provider.home._replace(root=provider.home.root.with_name("other"))
    if copy_takes_the_name:
        original.root.rename(copy.root)
        original, copy = copy, original
    shutil.copytree(original.root, copy.root)
    async with aclosing(Provider(copy)) as copied, aclosing(Provider(original)) as kept:
        await copied.move_key(SecretStore.FILE)
        assert await kept._parts.sessions.access() == await copied._parts.sessions.access()


async def test_a_copy_that_is_the_first_to_use_a_key_from_0_1_0_leaves_it_too(secret_service, provider):
    await sign_in(provider)
    await provider._parts.accounts.update(lambda stored: replace(stored, key_owner=None))
    copy = provider.home._replace(root=provider.home.root.with_name("other"))
    shutil.copytree(provider.home.root, copy.root)
    async with aclosing(Provider(copy)) as copied, aclosing(Provider(provider.home)) as kept:
        await copied._parts.vault.set_proxy_password("secret", "stamp")
        await copied.move_key(SecretStore.FILE)
        assert await kept._parts.sessions.access() == await copied._parts.sessions.access()
        await copied.move_key(SecretStore.KEYRING)
        await copied.move_key(SecretStore.FILE)
    assert len(secret_service.keys()) == 1


class SmallKeyring:
    """Refuses what Windows Credential Manager refuses."""

    def __init__(self, forgetful=False):
        self.entries, self.forgetful = {}, forgetful

    def set_password(self, service, name, secret):
        if len(secret.encode("utf-16-le")) > 2560:
            raise OSError(1783, "The stub received bad data")
        if not self.forgetful:
            self.entries[service, name] = secret

    def get_password(self, service, name):
        return self.entries.get((service, name))


async def test_full_size_tokens_fit_a_keyring_as_small_as_windows(provider):
    ring = SmallKeyring()
    async with restarted(provider, keyring=Keyring(lambda: ring)) as small:
        await sign_in(small)
        assert len((await small._parts.sessions.access()).token) > 1280


async def test_a_key_that_cannot_be_read_back_is_never_used(provider):
    async with restarted(provider, keyring=Keyring(partial(SmallKeyring, forgetful=True))) as forgetful:
        with fails("KEYRING_UNAVAILABLE", "did not keep"):
            await forgetful.sign_in(pytest.fail)


async def test_tokens_swapped_between_accounts_do_not_open(provider):
    ring = SmallKeyring()
    async with restarted(provider, keyring=Keyring(lambda: ring)) as small:
        first = await sign_in(small)
        second = await sign_in(small, partial(approve, account="pro"), new=True)
        await small._parts.accounts.update(lambda stored: stored.with_account(first.id, tokens=second.tokens))
        with fails("KEY_LOST"):
            await small._parts.sessions.access()
