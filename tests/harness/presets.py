"""Small presets around our compaction backend, so that one DSH can run many configurations."""

from tests.support.hosts import BACKEND


def preset_row(name, config):
    backend = {"id": "compaction-basic", "name": BACKEND, **({"config": config} if config else {})}
    plugins = [
        {"id": "tool-fs", "name": "@deepseek-ai/dsh-tool-fs"},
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
