"""The editor, the command line and the loader accept the same policies, and mean the same by them."""

import asyncio
import json
import tempfile
from pathlib import Path

import yaml
from click.testing import CliRunner
from hypothesis import given, settings

from siwc_desktop.base.errors import SiwcError
from siwc_desktop.cli.main import siwc
from siwc_desktop.core.policy.declarations import SETTINGS
from siwc_desktop.core.policy.draft import PolicyDraft
from siwc_desktop.core.settings import SettingsFile
from tests.core.policy.strategies import allowed, policies

SECTIONS = ("requestPolicy", "limits", "connection", "compaction")


def sections(policy):
    document = {name: {} for name in SECTIONS}
    for key, value in policy.items():
        usual = "limits" if key.endswith("Bytes") else "requestPolicy"
        is_compaction = "summary" in key.lower() or "compact" in key
        document["compaction" if is_compaction else "connection" if "outage" in key else usual][key] = value
    return document


def typed(value):
    return value if isinstance(value, str) else json.dumps(value)


def stored(folder):
    """What a front end saved, read with none of the product's code."""
    path = folder / "settings.json"
    document = json.loads(path.read_bytes()) if path.exists() else {}
    return {key: value for name in SECTIONS for key, value in document.get(name, {}).items()}


def by_loader(policy, folder):
    (folder / "settings.json").write_text(json.dumps({"version": 1, **sections(policy)}))
    try:
        return SettingsFile(folder / "settings.json").read().policy_values
    except SiwcError:
        return None


def by_command(folder, *arguments, stdin=None):
    result = CliRunner().invoke(
        siwc, ["policy", *arguments], stdin, env={"SIWC_HOME": str(folder)}, catch_exceptions=False
    )
    if result.exit_code == 0:
        return stored(folder)
    assert (result.exit_code, result.stderr.split(":")[0], stored(folder)) == (1, "POLICY_INVALID", {})
    return None


def by_set(policy, folder):
    assignments = [f"{key}={typed(value)}" for key, value in policy.items()]
    return by_command(folder, *(["set", *assignments] if policy else ["reset"]))


def by_import(policy, folder):
    return by_command(folder, "import", "-", stdin=json.dumps(sections(policy)))


def by_check(policy, folder):
    return (
        None if by_command(folder, "check", "-", stdin=yaml.safe_dump(sections(policy))) is None else policy
    )


def saved(draft, folder):
    try:
        asyncio.run(draft.save(SettingsFile(folder / "settings.json").edit_policy))
    except SiwcError:
        assert (draft.valid, stored(folder)) == (False, {})
        return None
    assert draft.valid
    return stored(folder)


def by_text_view(policy, folder):
    draft = PolicyDraft({})
    draft.type_text(yaml.safe_dump(sections(policy)))
    return saved(draft, folder)


def by_form(policy, folder):
    draft = PolicyDraft({})
    draft.type_text(json.dumps({key: policy[key] for key in policy if key not in SETTINGS}))
    for key in policy.keys() & SETTINGS.keys():
        draft.type(SETTINGS[key], typed(policy[key]))
    return saved(draft, folder)


@settings(max_examples=100)
@given(policies)
def test_every_way_in_gives_the_same_verdict_and_values(policy):
    expected = policy if allowed(policy) else None
    for way in (by_loader, by_set, by_import, by_check, by_text_view, by_form):
        with tempfile.TemporaryDirectory() as folder:
            assert way(policy, Path(folder)) == expected, way.__name__
