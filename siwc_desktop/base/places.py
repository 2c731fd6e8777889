"""Where the user takes a next step, worded for where the step is read."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from enum import Enum, auto

from siwc_desktop.base.i18n import N_, tr

USAGE_URL = "https://chatgpt.com/settings/usage"


class Reader(Enum):
    WINDOW = auto()
    COMMAND = auto()
    #: In a DSH that shows our page in its Settings.
    DSH_PAGE = auto()
    #: On that page itself, or in our notice above DSH's message box. The button is beside the words.
    DSH_CARD = auto()
    #: In any other program, such as a headless DSH.
    OTHER = auto()


class Place(Enum):
    """The window's page, the command, and whether our page in DSH's Settings can do it too."""

    ACCOUNTS = N_("Account"), "siwc accounts", True
    SIGN_IN = N_("Account"), "siwc login", True
    SIGN_IN_AGAIN = N_("Account"), "siwc login --account ACCOUNT", True
    ADD_ACCOUNT = N_("Account"), "siwc login --new", True
    ENABLE_PLAN = N_("Account"), "siwc login --enable-plan", True
    ENABLE_PLAN_OF = N_("Account"), "siwc login --account ACCOUNT --enable-plan", True
    SELECT_ACCOUNT = N_("Account"), "siwc accounts use", True
    PINS = N_("Account"), "siwc accounts", False
    KEY_FILE = N_("Account"), "siwc accounts store file", False
    TASKS = N_("Activity"), "siwc tasks", False
    MOVE_SESSION = N_("Activity"), "siwc tasks move TASK ACCOUNT", True
    MOVE_ALL = N_("Account"), "siwc accounts use ACCOUNT --all", False
    CLEAR_USAGE = N_("Activity"), "siwc usage clear", False
    MODELS = N_("Models"), "siwc models", False
    POLICY = N_("Request policy"), "siwc policy set", False
    IMPORT_POLICY = N_("Request policy"), "siwc policy import", False
    SETUP = N_("Harness"), "siwc setup", False
    SETUP_PROFILE = N_("Harness"), "siwc setup --profile {profile}", False
    UPDATE = N_("Harness"), "siwc setup --keep-default", False
    DSH_STATUS = N_("Harness"), "siwc dsh status", False
    LOCATE = N_("Harness"), "siwc dsh locate", False
    DEFAULT_MODEL = N_("Harness"), "siwc dsh default --profile NAME", False
    SEARCH = N_("Harness"), "siwc dsh search --profile NAME off", False
    NETWORK = N_("Network"), "siwc network set", False
    CHECKS = N_("Network"), "siwc doctor", False
    FULL_CHECK = N_("Network"), "siwc check --full", False

    def words(self, reader: Reader) -> str:
        page, command, in_dsh = self.value
        if reader is Reader.WINDOW:
            return tr("on the {page} page", page=tr(page))
        if reader is Reader.COMMAND:
            return tr("with “{command}”", command=command)
        # The card offers a key file only when the keyring fails, which is when a step names it.
        if reader is Reader.DSH_CARD and (in_dsh or self is Place.KEY_FILE):
            return tr("here")
        if reader is Reader.DSH_PAGE and in_dsh:
            return tr("under Settings > ChatGPT in DSH")
        return tr("on SIWC Desktop's {page} page or with “{command}”", page=tr(page), command=command)


_PLACE = re.compile(r"\{at\.(\w+)\}")
_reader = Reader.OTHER
_reading: ContextVar[Reader] = ContextVar("reading")


def use_reader(reader: Reader) -> None:
    """Each front end says this of its process, as it does the language."""
    global _reader
    _reader = reader


@contextmanager
def reading(reader: Reader) -> Iterator[None]:
    """Another reader for this task, and for the tasks that it starts meanwhile."""
    token = _reading.set(reader)
    try:
        yield
    finally:
        _reading.reset(token)


def with_places(text: str) -> str:
    """Words each `{at.NAME}` of a translated text. Other fields stay."""
    reader = _reading.get(_reader)
    return _PLACE.sub(lambda found: Place[found[1]].words(reader), text).replace("{usage_url}", USAGE_URL)


def advice(text: str, /, **fields: object) -> str:
    """Like `tr`, for a text that names a place."""
    return with_places(tr(text)).format(**fields)
