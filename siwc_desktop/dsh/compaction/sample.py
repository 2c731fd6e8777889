"""The demo's profile: invented presets, put through the same code as real ones."""

from siwc_desktop import RESOURCES
from siwc_desktop.dsh.compaction.composition import Composition
from siwc_desktop.dsh.compaction.survey import Survey
from siwc_desktop.dsh.contract import PINNED_DSH


def sample_survey() -> Survey:
    composition = Composition((RESOURCES / "sample-profile.yml").read_text(encoding="utf-8"))
    return Survey("sample", PINNED_DSH, composition, composition, files=[])
