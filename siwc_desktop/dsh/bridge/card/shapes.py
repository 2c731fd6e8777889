"""What the browser script asks, and what it is given to draw. Every text is plain text."""

from typing import Literal

import msgspec

from siwc_desktop.core.accounts.status import Severity
from siwc_desktop.core.responses.request.conversation import Root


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
    """For new sessions."""

    account_id: str


class Move(_Action, frozen=True):
    session_id: str
    account_id: str
    confirmed: bool = False


class Check(_Action, frozen=True):
    account_id: str


class DismissLimit(_Action, frozen=True):
    account_id: str
    tasks: tuple[str, ...] = ()


class TaskAction(_Action, frozen=True):
    """It names the tasks that were drawn, so that it never reaches one that the user has not seen."""

    tasks: tuple[str, ...]


class Continue(TaskAction, frozen=True):
    pass


class ContinueAt(TaskAction, frozen=True):
    #: Seconds since 1970. Without it, the user is asked.
    text: str | None = None


class CancelTime(TaskAction, frozen=True):
    pass


class DismissTasks(TaskAction, frozen=True):
    pass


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
    | Move
    | Check
    | DismissLimit
    | Continue
    | ContinueAt
    | CancelTime
    | DismissTasks
    | AcknowledgePlan
    | UseModel
    | OpenStore
    | OpenWindow
)


class Session(_Shape, frozen=True):
    """The session that the page has open. Without an ID, the one that it would start."""

    id: str | None = None
    root: Root | None = None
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
    """Its value goes into the `text` of the row's actions. A time is in seconds since 1970."""

    kind: Literal["list", "time"]
    label: str
    value: str = ""
    options: tuple[Option, ...] = ()


class Moment(_Shape, frozen=True):
    #: The page fills in its `{time}`, in its own time zone.
    text: str
    #: Seconds since 1970.
    at: float


class Row(_Shape, frozen=True):
    id: str
    title: str
    text: str = ""
    buttons: tuple[Button, ...] = ()
    tone: Tone | None = None
    #: A short state, beside the title.
    badge: str = ""
    detail: str = ""
    #: They follow `detail`.
    times: tuple[Moment, ...] = ()
    field: Field | None = None
    input: Input | None = None
    #: Its title opens this session.
    opens: str | None = None
    #: Short rows under it. Only the first few show, until the button named `more` is pressed.
    items: tuple["Row", ...] = ()
    more: str = ""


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
    #: Beside the model picker. Its text names the session's account, if there are several.
    label: Row
    sections: tuple[Section, ...]
    #: Above the composer.
    notice: Row | None = None
    #: Under the notice.
    paused: Row | None = None
    #: Over the whole page.
    dialog: Row | None = None


class Answer(_Shape, frozen=True):
    """All but the view is only for the page that asked."""

    view: View
    link: str | None = None
    question: Row | None = None
    problem: str | None = None
    #: What came of the action, where the view does not show it.
    result: str | None = None
