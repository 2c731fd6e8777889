"""Small presets around a compaction backend, so that one DSH can run many configurations."""

from siwc_desktop.dsh.contract import STOCK_BACKEND
from tests.support.hosts import BACKEND


def preset_row(name, config, *, bundled=False, tools=()):
    """A user's own preset, with DSH's backend or the bundle's."""
    module = BACKEND if bundled else STOCK_BACKEND
    backend = {"id": "compaction-basic", "name": module, **({"config": config} if config else {})}
    plugins = [
        {"id": "tool-fs", "name": "@deepseek-ai/dsh-tool-fs"},
        *tools,
        {
            "id": "compaction",
            "name": "cordis:group",
            "group": True,
            "isolate": {"compaction": True},
            "config": [backend, {"id": "command-compact", "name": "@deepseek-ai/dsh-command-compact"}],
        },
    ]
    row = {"id": f"preset-{name}", "name": "@deepseek-ai/dsh-agent-preset"}
    return {"insert": [{**row, "config": {"id": name, "plugins": plugins}}]}
