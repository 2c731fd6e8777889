"""A catalog model as DSH wants it described. What the catalog does not say is left out."""

from siwc_desktop.core.models import Model
from siwc_desktop.core.names import ROUTE
from siwc_desktop.core.responses.conversation import Shape

_EFFORT_NAMES = {"xhigh": "Extra high"}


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
    description: str | None = None
    context: ContextInfo | None = None
    reasoning: ReasoningInfo | None = None


def describe(model: Model, context_window: int | None) -> ModelInfo:
    efforts = [
        EffortInfo(effort.id, _EFFORT_NAMES.get(effort.id, effort.id.capitalize()), effort.description)
        for effort in model.efforts
    ]
    return ModelInfo(
        provider=ROUTE,
        id=model.slug,
        name=model.name,
        input_modalities=["text", "image"] if "image" in model.inputs else ["text"],
        description=model.description,
        context=ContextInfo(context_window) if context_window else None,
        reasoning=ReasoningInfo(efforts, model.default_effort) if efforts else None,
    )
