"""What our backend accepts beside `basic`. With anything else it does not load, and nor does its preset."""

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import tr
from siwc_desktop.base.yaml import Js, Node
from siwc_desktop.dsh.contract import SUMMARY_LIMITS
from siwc_desktop.dsh.host.config_rows import Layer, Trail


def accepts_limit(key: str, value: object) -> bool:
    limit = SUMMARY_LIMITS.get(key)
    if limit is None or isinstance(value, bool) or not isinstance(value, int | float):
        return False
    return 1 <= value <= limit.maximum and value == int(value)


def limits_of(backend: Node) -> dict[str, int | None]:
    """The limits that an accepted row of our backend sets. None stands for a `!!js` value."""
    config = backend.get("config")
    if config and isinstance(config.value, Js):
        return dict.fromkeys(SUMMARY_LIMITS)
    nodes = {key: node for key in SUMMARY_LIMITS if config and (node := config.get(key))}
    return {key: None if isinstance(node.value, Js) else int(node.value) for key, node in nodes.items()}


def config_refusal(backend: Node, trail: Trail, source: Layer) -> SiwcError | None:
    """Why a row of our backend would not load. A `!!js` value could be right, so it passes."""
    config, trail = backend.get("config"), (*trail, "config")
    if config is None:
        return None
    if not _may_hold_settings(config):
        return _not_a_mapping(source.place(config, trail))
    for key, node in config.value.items() if isinstance(config.value, dict) else ():
        place = source.place(node, (*trail, key))
        if key == "basic":
            if not _may_hold_settings(node):
                return _not_a_mapping(place)
        elif key not in SUMMARY_LIMITS:
            return _invalid(place, tr("DSH's own settings belong under “basic”."))
        elif not isinstance(node.value, Js) and not accepts_limit(key, node.value):
            maximum = SUMMARY_LIMITS[key].maximum
            return _invalid(place, tr("Make it a whole number from 1 to {maximum}.", maximum=maximum))
    return None


def _may_hold_settings(node: Node) -> bool:
    return node.value is None or isinstance(node.value, dict | Js)


def _not_a_mapping(place: str) -> SiwcError:
    return _invalid(place, tr("Write it as keys with their values."))


def _invalid(place: str, remedy: str) -> SiwcError:
    return SiwcError(Code.SIWC_COMPACTION_CONFIG_INVALID, next_step=remedy, place=place)
