"""Models and failures in the shapes that DSH takes from an adapter."""

from typing import Literal

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import tr
from siwc_desktop.core.catalog.models import Model
from siwc_desktop.core.responses.request.conversation import Shape
from siwc_desktop.core.responses.request.images import OffloadRequiredError
from siwc_desktop.dsh.contract import PROVIDER_ID

_EFFORT_NAMES = {"xhigh": "Extra high"}
# A call is held for these, as none uses the plan. A timeout or a broken reply may, so it gets only retries.
_SERVICE_FAULTS = (
    Code.SERVICE_UNAVAILABLE,
    Code.RATE_LIMIT,
    Code.USAGE_UNAVAILABLE,
    Code.ACCOUNT_UNAVAILABLE,
)
_SIGN_IN_FAULTS = (
    Code.SIGN_IN_SERVICE_UNAVAILABLE,
    Code.SIGNING_KEY_UNKNOWN,
    Code.TOKEN_EXPIRED,
    Code.REFRESH_BUSY,
    Code.STORE_BUSY,
    Code.STORE_UNWRITABLE,
)


class EffortInfo(Shape, frozen=True):
    id: str
    name: str
    description: str | None = None


class ReasoningInfo(Shape, frozen=True):
    efforts: list[EffortInfo]
    default_effort: str | None = None


class ContextInfo(Shape, frozen=True):
    context_window: int


class ModelInfo(Shape, frozen=True):
    provider: str
    id: str
    name: str
    #: Without `image`, DSH puts a placeholder in each image's place instead of failing the turn.
    input_modalities: list[str]
    #: A changed system prompt, as in plan mode, is appended to the history, so the cached prefix stays.
    system_prompt_update: Literal["in-history"]
    #: So is a tool that appears in mid-session.
    tool_update: Literal["addition-only"]
    description: str | None = None
    context: ContextInfo | None = None
    reasoning: ReasoningInfo | None = None


def describe(model: Model, context_window: int | None) -> ModelInfo:
    efforts = [
        EffortInfo(effort.id, _EFFORT_NAMES.get(effort.id, effort.id.capitalize()), effort.description)
        for effort in model.efforts
    ]
    return ModelInfo(
        provider=PROVIDER_ID,
        id=model.slug,
        name=model.name,
        input_modalities=["text", "image"] if "image" in model.inputs else ["text"],
        system_prompt_update="in-history",
        tool_update="addition-only",
        description=model.description,
        context=ContextInfo(context_window) if context_window else None,
        reasoning=ReasoningInfo(efforts, model.effort) if efforts else None,
    )


class Hold(Shape, frozen=True):
    """What DSH's notice says while a call waits."""

    title: str
    text: str
    #: Nothing reaches the service, so it can be tried more often.
    offline: bool = False


def _hold(error: SiwcError) -> Hold | None:
    if error.is_outage:
        return Hold(tr("Waiting for the network"), error.in_full, offline=True)
    if error.code in _SERVICE_FAULTS:
        return Hold(tr("Waiting for ChatGPT"), error.message)
    return Hold(tr("Waiting to renew the sign-in"), error.in_full) if error.code in _SIGN_IN_FAULTS else None


class HostFailure(Shape, frozen=True):
    """The arguments of DSH's `LlmError`."""

    message: str
    code: str
    status: int | None = None
    request_id: str | None = None
    provider_retry_after_ms: int | None = None
    offload_images: int | None = None
    #: Set if the failure may pass, so that the plugin holds the call. DSH does not see it.
    hold: Hold | None = None


def _host_code(code: Code) -> str:
    return code.reaction.value or code.value


RETRYABLE_CODES = tuple(sorted({_host_code(code) for code in Code if code.reaction.retries}))


def host_failure(error: SiwcError) -> HostFailure:
    """DSH often keeps only the message, so that carries our code and the next step too."""
    return HostFailure(
        f"{error.deadline}: {error.in_full}" if error.deadline else str(error),
        _host_code(error.code),
        # DSH turns the whole failure into UNKNOWN over a value outside its ranges.
        status=error.status if error.status in range(100, 600) else None,
        request_id=error.request_id or None,
        provider_retry_after_ms=error.retry_after_ms or None,
        offload_images=error.count if isinstance(error, OffloadRequiredError) else None,
        hold=_hold(error),
    )
