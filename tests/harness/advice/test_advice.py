"""For each error that can end a turn: its advice is followed, and the session goes on."""

import re
import sys
from contextlib import closing
from pathlib import Path

import pytest

import siwc_desktop
from siwc_desktop.base.codes import Code
from tests.harness.advice import accounts, computer, network, service  # noqa: F401
from tests.harness.advice.user import CASES, User, bridge_rows
from tests.harness.presets import preset_row
from tests.support.far_world import far_world
from tests.support.hosts import (
    WebHost,
    change_installed_contract,
    module_rows,
    other_provider_rows,
    set_policy,
)

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="needs signals, limits and a Secret Service"),
    pytest.mark.xdist_group("dsh-advice"),
]

#: Codes in a request's modules that end no turn.
ELSEWHERE = {
    "a sign-in or a change of accounts": """ACCOUNT_AMBIGUOUS ACCOUNT_UNKNOWN CALLBACK_ADDRESS_WRONG
        CALLBACK_INVALID CLOCK_WRONG GRANT_REFUSED ID_TOKEN_INVALID LABEL_INVALID LOOPBACK_UNAVAILABLE
        REMOTE_REVOCATION_UNCONFIRMED SIGN_IN_DECLINED SIGN_IN_TIMEOUT TOKENS_STRANDED STORE_BUSY
        PROXY_PASSWORD_LOST FOLDER_INVALID""",
    "a task's ending, which is not a turn's error": """TASK_BLOCKED TASK_GOAL_BLOCKED TASK_INTERRUPTED
        TASK_NOT_CONTINUED""",
    "settings and checks": """CONTEXT_SIZE_INVALID MODEL_ALREADY_LISTED MODEL_CHOICE_INVALID MODEL_NOT_ADDED
        NETWORK_SETTINGS_INVALID DISPLAY_MISSING WINDOW_NOT_OPENED""",
    "the catalog, of which a turn uses the saved one": "CATALOG_INVALID RESPONSE_TOO_LARGE",
    "a tool's result": "SEARCH_REFUSED",
    "a summary, which ends a turn as SIWC_COMPACTION_REQUIRED": """SIWC_SUMMARY_CANCELLED SIWC_SUMMARY_INVALID
        SIWC_SUMMARY_REJECTED SIWC_SUMMARY_SKIPPED SIWC_SUMMARY_TIMEOUT SIWC_SUMMARY_TOO_LARGE""",
    "images, which are left out instead": "IMAGE_OFFLOAD_REQUIRED IMAGE_UNAVAILABLE UNSUPPORTED_IMAGE_INPUT",
    "requests that DSH's own loop does not make": "REQUEST_EMPTY REQUEST_INVALID TOOL_DUPLICATED",
    "shown as one of its deadlines": "TIMEOUT",
}


@pytest.fixture(scope="module")
def running():
    with far_world(profile="web") as world:
        world.sign_in("--new", account="pro")
        set_policy(world.home, maxRetries=0)
        change_installed_contract(world.dsh, handshakeTimeoutMs=5000)
        world.dsh.switch_off("config-editor", "settings")
        rows = [
            *bridge_rows(world),
            *other_provider_rows(world.dsh),
            *module_rows(world.dsh, Path(__file__).parents[1] / "probe.mjs"),
            preset_row("plain", {}),
            preset_row("manual", {"auto": False}),
        ]
        with WebHost(world.dsh, rows) as host:
            yield world, host


@pytest.mark.parametrize("code", CASES)
def test_the_advice_works(running, code):
    advice, make_steps, lasts = CASES[code]
    with User(*running) as user, closing(make_steps(user)) as steps:
        fail = next(steps) or (lambda: user.session.run("Go."))
        for _ in range(1 + lasts):
            error = fail().error
            assert error, "the turn did not fail"
            assert code in (error["code"], error["message"].partition(":")[0]), error["message"]
            assert advice in error["message"]
        next(steps, None)
        assert user.session.run("Go on.").text
        next(steps, None)


def test_every_error_that_can_end_a_turn_has_a_case():
    package = Path(siwc_desktop.__file__).parent
    folders = [
        "dsh/bridge",
        *(f"core/{name}" for name in ("accounts", "api_errors", "catalog", "network", "responses")),
    ]
    sources = [path for folder in folders for path in (package / folder).rglob("*.py")]
    sources += [
        package / "core/settings.py",
        package / "base/files.py",
        *(siwc_desktop.RESOURCES / "dsh-plugin").glob("*.js"),
    ]
    named = {
        name for path in sources for name in re.findall(r"(?:Code\.|')([A-Z_]+)", path.read_text("utf-8"))
    }
    elsewhere = set(" ".join(ELSEWHERE.values()).split())
    assert named & set(Code) - set(CASES) == elsewhere
