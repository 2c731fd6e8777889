"""Where the plugin, icons and translations are."""

from pathlib import Path

_PACKAGE = Path(__file__).parent.parent

# A wheel carries the folder inside the package; a checkout keeps it beside the package.
RESOURCES = _PACKAGE / "resources" if (_PACKAGE / "resources").is_dir() else _PACKAGE.parent / "resources"
