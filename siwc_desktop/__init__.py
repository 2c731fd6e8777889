"""Use a ChatGPT plan in DeepSeek Harness, through Sign in with ChatGPT."""

from pathlib import Path

__version__ = "0.2.0"

#: OpenAI records this name with each registration, so it must not change.
APP_NAME = "SIWC Desktop"

_PACKAGE = Path(__file__).parent

#: The plugin, icons and translations. A wheel has them inside the package, and a checkout beside it.
RESOURCES = _PACKAGE / "resources" if (_PACKAGE / "resources").is_dir() else _PACKAGE.parent / "resources"

#: The folder that holds docs/ and the pages beside it that the guide links to.
MANUAL = _PACKAGE / "manual" if (_PACKAGE / "manual").is_dir() else _PACKAGE.parent
