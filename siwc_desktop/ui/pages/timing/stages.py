"""The colour of the time that leads up to each stage."""

from PySide6.QtGui import QColor

from siwc_desktop.core.timing.summary import STAGES, Stage
from siwc_desktop.ui.kit.theme import colors

# Neighbours differ in lightness as well as hue.
_LIGHT_AND_DARK = (
    ("#8b8b96", "#8b8b96"),
    ("#2467e0", "#4d8bf5"),
    ("#e0a030", "#f3bd5b"),
    ("#8a5cd6", "#a57fe8"),
    ("#6cc7b8", "#5fc9b8"),
)


def stage_color(stage: Stage) -> QColor:
    return QColor(_LIGHT_AND_DARK[STAGES.index(stage)][colors().dark])
