import asyncio
import re
import textwrap
from functools import partial

import pytest
from hypothesis import given
from hypothesis import strategies as st

from siwc_desktop.base.errors import SiwcError
from siwc_desktop.core.accounts.redirect import Redirect
from siwc_desktop.core.accounts.store import Status
from siwc_desktop.simulator.consent import callback_url
from tests.support.failures import fails

STATE = "s-_" * 14 + "s"
EXPECTED = Redirect("127.0.0.1:1455", STATE)
ADDRESS = f"{EXPECTED.uri}?code=SECRET.a-b_c&scope=email+openid&state={STATE}&client_id=oaiapp_1"
FIELDS = {"code": "SECRET.a-b_c", "scope": "email openid", "state": STATE, "client_id": "oaiapp_1"}
LINK = f"https://issuer.example/authorize?redirect_uri={EXPECTED.uri}&state={STATE}&code_challenge=x"


def test_an_address_is_read_as_users_paste_it():
    for pasted in (
        f"  {ADDRESS}\r\n",
        f'"{ADDRESS}"',
        f"'{ADDRESS}'",
        f"“{ADDRESS}”",
        f"地址是「{ADDRESS}」。",
        f"\ufeff<{ADDRESS}>",
        f"It ended on {ADDRESS}.",
        f"[{ADDRESS}]({ADDRESS})",
        f"{ADDRESS}#",
        f"\x1b[200~{ADDRESS}\x1b[201~",
        ADDRESS * 2,
        f"{LINK}\n{ADDRESS}",
        ADDRESS.removeprefix("http://"),
        ADDRESS.replace("&", "&amp;"),
        ADDRESS.replace("&", "\\&").replace("?", "\\?").replace("=", "\\="),
        " │\r\n│ ".join(textwrap.wrap(ADDRESS, 17)),
    ):
        assert EXPECTED.pasted_fields(pasted) == FIELDS, pasted


@pytest.mark.parametrize(
    ("pasted", "cause"),
    [
        ("SECRET.a-b_c", "not the address"),
        (ADDRESS.replace("127.0.0.1", "example.com"), "not the address"),
        (ADDRESS + " " * 20_000, "not the address"),
        (LINK, "link itself"),
        (LINK.replace("/auth/callback", "%2Fauth%2Fcallback"), "link itself"),
        (EXPECTED.uri, "cut short"),
        (ADDRESS[:-30], "cut short"),
        (f"{ADDRESS}&code=other", "damaged"),
        (ADDRESS.replace(STATE, "t" * 43), "another sign-in"),
        (ADDRESS.replace("1455", "1456"), "another sign-in"),
        (ADDRESS.replace("127.0.0.1", "localhost"), "another sign-in"),
    ],
    ids=lambda value: value[:12],
)
def test_a_wrong_one_is_explained_and_never_quoted(pasted, cause):
    with pytest.raises(SiwcError, match=f"CALLBACK_ADDRESS_WRONG.*{cause}") as raised:
        EXPECTED.pasted_fields(pasted)
    assert "SECRET" not in repr(raised.value)


@given(st.lists(st.tuples(st.integers(0, len(ADDRESS)), st.sampled_from(" \t\r\n\u00a0\u200b"))))
def test_it_may_be_broken_anywhere(breaks):
    pasted = ADDRESS
    for place, space in breaks:
        pasted = pasted[:place] + space + pasted[place:]
    assert EXPECTED.pasted_fields(pasted) == FIELDS


async def waiting_sign_in(provider, **choice):
    link = asyncio.get_running_loop().create_future()
    attempt = asyncio.ensure_future(provider.sign_in(link.set_result))
    return attempt, await asyncio.to_thread(partial(callback_url, await link, **choice))


async def test_the_wait_goes_on_until_the_right_address_is_pasted(provider):
    with fails("CALLBACK_ADDRESS_WRONG", "No sign-in is waiting"):
        provider.paste_callback(ADDRESS)
    attempt, address = await waiting_sign_in(provider)
    for wrong in (ADDRESS, address.replace("client_id=", "x="), address.replace("code=", "x=")):
        with fails("CALLBACK_ADDRESS_WRONG"):
            provider.paste_callback(wrong)
    provider.paste_callback(address)
    assert (await attempt).status is Status.SIGNED_IN
    with fails("CALLBACK_ADDRESS_WRONG", "No sign-in is waiting"):
        provider.paste_callback(address)


async def test_a_pasted_refusal_ends_the_wait(provider):
    attempt, address = await waiting_sign_in(provider, decision="deny")
    provider.paste_callback(address)
    with fails("SIGN_IN_DECLINED"):
        await attempt


async def test_a_client_id_that_lost_its_end_is_not_kept(provider):
    attempt, address = await waiting_sign_in(provider)
    provider.paste_callback(re.sub(r"(client_id=[^&]*)[^&]{3}", r"\1", address))
    with pytest.raises(SiwcError):
        await attempt
    assert provider.read_accounts().pending_client_id is None
