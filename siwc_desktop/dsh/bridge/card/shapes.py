"""What the browser script asks, and what it is given to draw. Every text is plain text."""

from typing import Literal

import msgspec

from siwc_desktop.core.accounts.status import Severity


class _Shape(msgspec.Struct, frozen=True, rename="camel", omit_defaults=True):
    pass


class _Action(_Shape, frozen=True, tag=True):
    """The page sends back the action of the button that was pressed, without reading it."""


#: Where a sign-in was started, which is where its progress shows.
Spot = Literal["status", "accounts", "notice"]


class SignIn(_Action, frozen=True):
    account_id: str | None = None
    new: bool = False
    enable_plan: bool = False
    #: The user has agreed to keep the key in a file.
    use_file: bool = False
    spot: Spot = "status"


class AskAboutFile(_Action, frozen=True):
    then: SignIn


class Paste(_Action, frozen=True):
    text: str = ""


class CancelSignIn(_Action, frozen=True):
    pass


class Select(_Action, frozen=True):
    account_id: str
    confirmed: bool = False


class DismissLimit(_Action, frozen=True):
    account_id: str


class AcknowledgePlan(_Action, frozen=True):
    pass


class UseModel(_Action, frozen=True):
    """The plugin selects the model in DSH first. For the bridge it is then like `AcknowledgePlan`."""

    text: str = ""


class OpenStore(_Action, frozen=True):
    """Try the keyring again, and let it ask to be unlocked."""


class OpenWindow(_Action, frozen=True):
    pass


Action = (
    SignIn
    | AskAboutFile
    | Paste
    | CancelSignIn
    | Select
    | DismissLimit
    | AcknowledgePlan
    | UseModel
    | OpenStore
    | OpenWindow
)


class Session(_Shape, frozen=True):
    """The session that the page has open. Without an ID, the one that it would start."""

    id: str | None = None
    #: Whether its next message goes to a model of the plan.
    on_plan: bool = True


class Ask(_Shape, frozen=True):
    #: Of DSH's page, such as `zh`.
    language: str = "en"
    action: Action | None = None
    #: A plugin of version 0.2.0 sends none, and cannot draw what was added since.
    session: Session | None = None
    #: The plugin adds this. The page cannot set it.
    desktop: dict[str, str] = {}


Tone = Severity | Literal["busy"]


class Button(_Shape, frozen=True):
    """It sends `action`, opens `href` or copies `copy`. With none, it refreshes and closes its dialog."""

    label: str
    action: Action | None = None
    href: str | None = None
    copy: str | None = None
    #: Its label once it has copied.
    done: str | None = None
    primary: bool = False
    #: Its answer brings a link. A browser lets a page open a tab only during the click.
    opens_tab: bool = False
    #: Escape presses it.
    closes: bool = False


class Field(_Shape, frozen=True):
    """It stays folded under `summary`. What is typed goes into the `text` of its button's action."""

    summary: str
    label: str
    button: Button


class Option(_Shape, frozen=True):
    value: str
    label: str


class Input(_Shape, frozen=True):
    """A list to choose from. Its value goes into the `text` of the row's actions."""

    label: str
    options: tuple[Option, ...]
    value: str


class Row(_Shape, frozen=True):
    id: str
    title: str
    text: str = ""
    buttons: tuple[Button, ...] = ()
    tone: Tone | None = None
    #: A short state, beside the title.
    badge: str = ""
    detail: str = ""
    #: Seconds since 1970. The page adds it to `detail`, in its own time zone.
    at: float | None = None
    field: Field | None = None
    input: Input | None = None


class Section(_Shape, frozen=True):
    title: str
    rows: tuple[Row, ...]
    buttons: tuple[Button, ...] = ()


class View(_Shape, frozen=True):
    title: str
    intro: str
    #: The name of a dialog's close button.
    close: str
    #: In a new tab, until its link is known.
    opening: str
    #: Under a button that was pressed while DSH does not answer.
    unreachable: str
    #: Beside the model picker.
    label: Row
    sections: tuple[Section, ...]
    #: Above the composer.
    notice: Row | None = None
    #: Over the whole page.
    dialog: Row | None = None


class Answer(_Shape, frozen=True):
    """All but the view is only for the page that asked."""

    view: View
    link: str | None = None
    question: Row | None = None
    problem: str | None = None
