"""A model as the account's catalog describes it. Nothing in it is guessed."""

import msgspec


class Effort(msgspec.Struct, frozen=True):
    id: str
    description: str | None = None


class Model(msgspec.Struct, frozen=True, rename="camel"):
    slug: str
    name: str
    description: str | None = None
    #: The catalog's size, without the user's override.
    context_window: int | None = None
    max_context_window: int | None = None
    inputs: tuple[str, ...] = ()
    #: The listed levels that the API accepts, lowest first.
    efforts: tuple[Effort, ...] = ()
    default_effort: str | None = None
    summaries: bool = False


class Catalog(msgspec.Struct, frozen=True, rename="camel"):
    version: int = 1
    fetched_at: float = 0
    models: tuple[Model, ...] = ()

    def find(self, slug: str) -> Model | None:
        return next((model for model in self.models if model.slug == slug), None)
