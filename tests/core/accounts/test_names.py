import pytest
from msgspec.structs import replace

from siwc_desktop.base.errors import SiwcError
from siwc_desktop.core.accounts.store import Account, Accounts, Status
from tests.support.failures import fails


def account(account_id, label, email):
    return Account(account_id, "client", email, label, Status.SIGNED_IN, email, b"sealed")


HOME, SIDE, WORK, DECOY = EVERY = (
    account("ab12", "me@example.com", "me@example.com"),
    account("ab34", "Side projects", "me@example.com"),
    account("cd56", "工作", "Work@example.com"),
    account("ef78", "ab12", "work@example.com.au"),
)
STORED = Accounts(accounts=EVERY)


def test_an_account_is_named_by_id_label_or_e_mail_or_the_start_of_one():
    names = {"ab12": HOME, "ab3": SIDE, " side  PROJECTS ": SIDE, "工": WORK, "work@example.com": WORK}
    assert {name: STORED.named(name) for name in names} == names
    for name in ("", " ", "projects"):
        with fails("ACCOUNT_UNKNOWN"):
            STORED.named(name)


@pytest.mark.parametrize(
    ("name", "fitting"), [("me@example.com", [HOME, SIDE]), ("ab", [HOME, SIDE, DECOY]), ("w", [WORK, DECOY])]
)
def test_an_ambiguous_name_lists_its_candidates(name, fitting):
    with pytest.raises(SiwcError, match="ACCOUNT_AMBIGUOUS") as raised:
        STORED.named(name)
    assert [line.split()[0] for line in raised.value.message.splitlines()[1:]] == [a.id for a in fitting]


def test_only_another_live_sign_in_of_the_same_user_is_a_duplicate():
    assert "Side projects is the same ChatGPT user as me@example.com" in STORED.duplicate_warning(SIDE)
    assert STORED.duplicate_warning(WORK) is None
    assert Accounts(accounts=(replace(HOME, tokens=None), SIDE)).duplicate_warning(SIDE) is None
