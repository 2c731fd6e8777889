"""Each code's words and next step exist once, and the step fits where it is read."""

import ast
import re

import pytest
from click.testing import CliRunner

from siwc_desktop.base import places
from siwc_desktop.base.codes import Code, Deadline, Reaction
from siwc_desktop.base.errors import SiwcError, explain
from siwc_desktop.base.i18n import LANGUAGES, speaking
from siwc_desktop.base.places import Place, Reader
from siwc_desktop.cli.main import siwc
from siwc_desktop.core.accounts.prompts import recovery
from siwc_desktop.core.accounts.store import Accounts
from siwc_desktop.core.timing.record import describe_outcome
from siwc_desktop.ui.pages.registry import PAGES
from tests.test_translation import PACKAGE, marked, modules, plugin_texts, table_texts

#: What a request passes through, and so what the ledger and the timing records can hold.
REQUEST_PATH = (
    "responses",
    "network",
    "api_errors",
    "catalog/catalogs.py",
    "catalog/models.py",
    "settings.py",
)
REQUEST_PATH += tuple(f"accounts/{name}.py" for name in ("issuer", "refresh", "sessions", "vault", "keyring"))
REQUEST_PATH += tuple(f"accounts/{name}.py" for name in ("key_files", "identity", "account_lock", "status"))


def has_own_words(code):
    return code not in explain(code).message


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize("reader", Reader)
def test_any_stored_code_is_explained_in_whole_sentences(monkeypatch, reader, language):
    monkeypatch.setattr(places, "_reader", reader)
    with speaking(language):
        errors = [explain(code) for code in (*Code, *Deadline, "FROM_A_NEWER_VERSION")]
    assert [error.code for error in errors if re.search(r"[{|]|\[[^]]", error.in_full)] == []
    assert [error.code for error in errors if not (error.message and error.next_step)] == []


def test_each_code_that_can_end_a_request_has_words_of_its_own():
    paths = [
        path
        for path in (PACKAGE / "core").rglob("*.py")
        if path.relative_to(PACKAGE / "core").as_posix().startswith(REQUEST_PATH)
    ]
    paths += [PACKAGE / "base" / name for name in ("files.py", "locks.py", "document.py")]
    codes = {
        Code[name]
        for path in paths
        for name in re.findall(r"\bCode\.([A-Z][A-Z_]+)", path.read_text("utf-8"))
    }
    assert {Code.REQUEST_INVALID, Code.PROXY_INVALID, Code.CLOCK_WRONG} <= codes
    codes |= {code for code in Code if code.reaction is not Reaction.STOP or "SUMMARY" in code}
    assert [code for code in codes if not has_own_words(code)] == []


@pytest.mark.parametrize(
    ("code", "step"),
    [
        (Code.FILE_STORE_UNSAFE, "Correct that, or choose another data folder"),
        (Code.REGISTRATION_REJECTED, "Create a new registration"),
        (Code.CLOUDFLARE_CHALLENGE, "Cloudflare does not trust your IP address"),
        (Code.PROXY_INVALID, "Correct it, or enter a proxy"),
        (Code.CLOCK_WRONG, "Set the date and time"),
    ],
)
def test_a_stored_code_gets_the_advice_of_the_error_itself(code, step):
    assert explain(code).next_step.startswith(step)
    assert describe_outcome(code) == explain(code).message == SiwcError(code).message


def test_no_words_of_the_table_are_typed_again():
    typed = {
        text.value for nodes in modules().values() for text in marked(nodes) if isinstance(text, ast.Constant)
    }
    assert (typed | plugin_texts()) & table_texts() == set()


@pytest.mark.parametrize(
    ("reader", "sign_in", "proxy"),
    [
        (Reader.WINDOW, "on the Account page", "on the Network page"),
        (Reader.COMMAND, "with “siwc login”", "with “siwc network set”"),
        (
            Reader.DSH_PAGE,
            "under Settings > ChatGPT in DSH",
            "on SIWC Desktop's Network page or with “siwc network set”",
        ),
        (
            Reader.OTHER,
            "on SIWC Desktop's Account page or with “siwc login”",
            "on SIWC Desktop's Network page or with “siwc network set”",
        ),
    ],
)
def test_a_step_is_worded_for_where_it_is_read(monkeypatch, reader, sign_in, proxy):
    monkeypatch.setattr(places, "_reader", reader)
    assert SiwcError(Code.SIGN_IN_REQUIRED).next_step == f"Sign in again {sign_in}."
    assert SiwcError(Code.PROXY_UNREACHABLE).next_step == f"Start the proxy, or correct its address {proxy}."


@pytest.mark.parametrize("place", Place)
def test_each_place_exists(place):
    page, command, _ = place.value
    assert page in [entry.title for entry in PAGES.values()]
    shown = CliRunner().invoke(siwc, [*command.split()[1:], "--help"], terminal_width=500)
    assert shown.exit_code == 0
    assert set(re.findall(r"(--[\w-]+).*\[required]", shown.output)) <= set(command.split())


@pytest.mark.parametrize("code", [code for code in Code if "new registration" in code.next_step])
def test_a_new_registration_that_is_advised_has_its_button(code):
    assert recovery(explain(code), Accounts(), None, new=False).offers_new_registration


def test_a_detail_is_optional_and_stays_text():
    assert SiwcError(Code.PROXY_UNREACHABLE).message == "The proxy does not answer."
    odd = "[{at.NETWORK}|{x}]"
    assert SiwcError(Code.PROXY_UNREACHABLE, proxy=odd).message == f"The proxy at {odd} does not answer."
