"""Tells the plugin when what it has cached changes: the policy, the models or the card."""

from collections.abc import Callable, Sequence
from contextlib import suppress

from msgspec.structs import replace

from siwc_desktop.base.errors import SiwcError
from siwc_desktop.core.catalog.context_size import compaction_budget
from siwc_desktop.core.catalog.models import Model
from siwc_desktop.core.provider import Provider
from siwc_desktop.dsh.bridge.host_types import RETRYABLE_CODES, ModelInfo, describe
from siwc_desktop.dsh.bridge.pipes import Pipes
from siwc_desktop.dsh.bridge.protocol import State, SummaryLimits, encode_line


def describe_models(provider: Provider, models: Sequence[Model]) -> list[ModelInfo]:
    return [describe(model, provider.context_size(model)) for model in models]


class StatePublisher:
    def __init__(self, provider: Provider, pipes: Pipes, card_revision: Callable[[], int]) -> None:
        self._provider = provider
        self._pipes = pipes
        self._card_revision = card_revision
        self._published: tuple[object, State] | None = None

    def start(self) -> State:
        """Gives the first state, which goes in `Ready`."""
        self._provider.subscribe(self.publish_change)
        _, state = self._published = self._observe()
        return state

    def publish_change(self) -> None:
        before = self._published
        _, state = self._published = self._observe()
        if self._published != before:
            self._pipes.send(encode_line(state))

    def _observe(self) -> tuple[object, State]:
        """The accounts count too: DSH must list the models of one whose catalog is not fetched yet."""
        listed, state = None, State(0, [], RETRYABLE_CODES, card_revision=self._card_revision())
        # Whatever is wrong here is reported by the next call.
        with suppress(SiwcError):
            settings = self._provider.current_settings()
            policy = settings.policy
            state = replace(
                state,
                max_retries=policy.max_retries,
                summary_limits=SummaryLimits(policy.summary_timeout_ms, policy.max_summary_bytes),
                outage_wait_ms=policy.outage_wait_ms,
            )
            models, stored = self._provider.known_models(), self._provider.read_accounts()
            budgets = {model.slug: compaction_budget(model, settings) for model in models}
            state = replace(state, models=describe_models(self._provider, models), budgets=budgets)
            listed = (
                stored.active_id,
                [(each.id, each.status, bool(each.folders)) for each in stored.accounts],
            )
        return listed, state
