"""Errors of the account, its sign-in and its key."""

import json
import re
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from siwc_desktop.simulator import Fault, Gate, Pause, Reply, Text
from siwc_desktop.simulator.faults import api_error, oauth_error
from tests.harness.advice.service import PLAN
from tests.harness.advice.user import case
from tests.support.accounts import expire_tokens_blocking
from tests.support.keyrings import running_secret_service

SIGN_IN = "ign in again"


def refused_account(fault, user):
    user.refuse_here(fault, lambda record: record.headers["authorization"])
    yield
    user.move_to_another_account()


def refused_until_a_new_sign_in(fault, user):
    sign_ins = len(user.service.requests("exchange"))
    user.refuse(fault, lambda _: len(user.service.requests("exchange")) == sign_ins)
    yield
    user.world.sign_in()


def failing_refresh(fault, user):
    user.restart_bridge(
        "from siwc_desktop.core.accounts import issuer, refresh\n"
        "issuer.REQUEST_SECONDS, refresh.LOST_REPLY_QUIET_SECONDS = 2, 0"
    )
    user.service.fail("refresh", fault, times=None)
    expire_tokens_blocking(user.world.home)
    yield
    user.service.clear_faults()


for code, fault in {
    "PLAN_NOT_ELIGIBLE": api_error(403, PLAN + "user_not_eligible"),
    "WORKSPACE_DEACTIVATED": api_error(402, "deactivated_workspace"),
}.items():
    case(code, "move this session to another account")(partial(refused_account, fault))
for code, fault in {
    "CLIENT_NOT_ENABLED": api_error(403, PLAN + "v2_client_not_enabled"),
    "GRANT_NOT_AUTHORIZED": api_error(403, "chatpass_v2_scope_not_authorized"),
    "TOKEN_EXPIRED": api_error(401, "token_expired"),
}.items():
    case(code, SIGN_IN)(partial(refused_until_a_new_sign_in, fault))
for code, fault in {
    "SIGN_IN_SERVICE_UNAVAILABLE": Fault(503),
    "SIGN_IN_SERVICE_REFUSED": oauth_error("invalid_request"),
    "TOKEN_REPLY_INVALID": Fault(200, {}),
}.items():
    case(code, "Try again")(partial(failing_refresh, fault))
case("SIGN_IN_SERVICE_TIMEOUT", "try again", lasts=False)(partial(failing_refresh, Fault(hang=True)))


@case("DISCOVERY_INVALID", "Check your connection")
def login_page_answers(user):
    user.service.fail("discovery", Fault(200, "<html>Log in</html>"), times=None)
    user.restart_bridge()
    expire_tokens_blocking(user.world.home)
    yield
    user.service.clear_faults()


@case("SIGNING_KEY_UNKNOWN", "Try again")
def unpublished_key(user):
    user.service.fail("jwks", Fault(edit=lambda keys: keys["keys"][0].update(kid="other")), times=None)
    user.restart_bridge()
    expire_tokens_blocking(user.world.home)
    yield
    user.service.clear_faults()


@case("SIGN_IN_REQUIRED", SIGN_IN)
def ended_grant(user):
    user.service.invalidate_grants()
    expire_tokens_blocking(user.world.home)
    yield
    user.world.sign_in()
    yield
    user.sign_in_everywhere()


@case("REGISTRATION_REJECTED", "Create a new registration", lasts=False)
def forgotten_registration(user):
    user.service.fail("refresh", oauth_error("invalid_client", status=401))
    expire_tokens_blocking(user.world.home)
    yield
    user.world.sign_in("--new")


@case("PLAN_PERMISSION_MISSING", "Enable plan use")
def plan_use_withdrawn(user):
    user.service.fail("refresh", Fault(edit=lambda tokens: tokens.update(scope="openid offline_access")))
    expire_tokens_blocking(user.world.home)
    yield
    user.world.sign_in("--enable-plan")


def in_the_middle_of_a_reply(user, act):
    user.service.script(Reply(Text(["Half", Pause(until=(gate := Gate()))])))
    ended = user.session.send("Go.")
    gate.wait_reached()
    act()
    return ended()


@case("ACCOUNT_CHANGED", "Send the request again", lasts=False)
def account_changed(user):
    yield lambda: in_the_middle_of_a_reply(user, user.move_to_another_account)


@case("SIGNED_OUT", "Sign in", lasts=False)
def signed_out(user):
    yield lambda: in_the_middle_of_a_reply(user, lambda: user.siwc("logout"))
    user.world.sign_in()


@case("SESSION_ACCOUNT_REMOVED", "Move the session to an account that is signed in")
def account_removed(user):
    user.world.sign_in("--new", account="workspace")
    *_, added = json.loads(user.siwc("accounts", "--json"))
    user.siwc("tasks", "move", user.session.id, added["id"], "--yes")
    user.siwc("accounts", "remove", added["id"])
    yield
    user.move_to_another_account()


@case("KEY_LOST", SIGN_IN)
def lost_key(user):
    (key,) = user.folder.rglob("*.key")
    key.unlink()
    user.restart_bridge()
    yield
    user.world.sign_in()
    yield
    user.sign_in_everywhere()


@case("FILE_STORE_UNSAFE", "Correct that")
def key_that_others_can_read(user):
    (key,) = user.folder.rglob("*.key")
    key.chmod(0o644)
    user.restart_bridge()
    yield
    key.chmod(0o600)


def key_in_the_keyring(user):
    """The bridge finds the keyring through the link that this gives."""
    keyring = user.enter_context(running_secret_service())
    user.change(user.world.dsh, variables=user.world.dsh.variables | keyring.env)
    user.siwc("accounts", "store", "keyring")
    user.callback(user.siwc, "accounts", "store", "file")
    link = Path(user.enter_context(TemporaryDirectory())) / "bus"
    user.restart_bridge(
        f"os.environ['DBUS_SESSION_BUS_ADDRESS'] = 'unix:path={link}'\n"
        "from siwc_desktop.core.accounts import keyring; keyring._ANSWER_SECONDS = 2"
    )
    return keyring, partial(link.symlink_to, re.search("path=([^,]+)", keyring.address)[1])


@case("KEYRING_UNAVAILABLE", "Start the keyring")
def no_keyring(user):
    _, start = key_in_the_keyring(user)
    yield
    start()


@case("KEYRING_LOCKED", "Unlock it")
def locked_keyring(user):
    keyring, start = key_in_the_keyring(user)
    start()
    keyring.lock()
    yield
    keyring.unlock()
