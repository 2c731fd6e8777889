"""Offers a model of the plan to a session that is on another provider's. Only the user takes it. No I/O."""

from collections.abc import Sequence

from siwc_desktop.base.i18n import tr
from siwc_desktop.core.accounts.prompts import plan_notice
from siwc_desktop.core.catalog.costs import everyday_model
from siwc_desktop.core.catalog.models import Model
from siwc_desktop.core.catalog.picker import costs_explained, name_with_cost
from siwc_desktop.dsh.bridge.card.buttons import manage_usage
from siwc_desktop.dsh.bridge.card.shapes import AcknowledgePlan, Button, Input, Option, Row, UseModel


def model_offer(row_id: str, title: str, models: Sequence[Model], more: str = "") -> Row:
    if (suggested := everyday_model(models)) is None:
        text = tr("To use your plan, choose a model under “ChatGPT plan” in DSH's model picker.")
        return Row(row_id, title, _lines(text, more))
    # DSH saves each choice of a model as its default too.
    text = tr("DSH is set to another provider. Choose a model of your plan for this session and new ones.")
    text = _lines(text, more, costs_explained(models))
    options = tuple(Option(model.slug, name_with_cost(model)) for model in models)
    choice = Input("list", tr("Model"), suggested.slug, options)
    return Row(row_id, title, text, (Button(tr("Use this model"), UseModel(), primary=True),), input=choice)


def plan_dialog(*, on_plan: bool, models: Sequence[Model]) -> Row:
    notice = plan_notice(connected=on_plan)
    got_it = Button(notice.yes, AcknowledgePlan(), primary=True, closes=True)
    if on_plan:
        return Row("plan", notice.title, notice.text, (manage_usage(), got_it))
    usage = tr("Eligible requests then use your plan. You can review and limit that in ChatGPT's settings.")
    offer = model_offer("plan", notice.title, models, usage)
    not_now = Button(tr("Not now"), AcknowledgePlan(), closes=True)
    buttons = (not_now, *offer.buttons) if offer.buttons else (got_it,)
    return Row("plan", notice.title, offer.text, (manage_usage(), *buttons), input=offer.input)


def _lines(*texts: str) -> str:
    return "\n".join(filter(None, texts))
