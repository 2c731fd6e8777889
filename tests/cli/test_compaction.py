import json
import sys

import pytest

from tests.support.accounts import sign_in_blocking
from tests.support.commands import Siwc
from tests.support.hosts import MODEL
from tests.support.presets import group, inserted, preset

SECRET = "hunter2-0123456789abcdef"


@pytest.fixture
def compaction(home, dsh_home):
    siwc = Siwc(home, **dsh_home.variables)
    return lambda *arguments, **options: siwc("compaction", *arguments, **options)


def test_status_says_which_budget_is_in_force_and_who_decides(compaction, siwc, home):
    def budget():
        return tuple(json.loads(compaction("status", "--json").stdout)["budget"].values())

    assert "Compact at: 200,000 tokens (the default)" in compaction("status").stdout
    sign_in_blocking(home)
    siwc("models", "set", MODEL, "context=400k")
    assert budget() == (200_000, "default", [MODEL])
    assert "The default does not apply where you set the context size" in compaction("status").stdout
    siwc("models", "saver", "on")
    assert budget() == (120_000, "saver", [])
    siwc("policy", "set", "compactAtTokens=50k")
    assert budget() == (50_000, "set", [])
    assert "50,000 is so low" in compaction("status").stdout

    siwc("policy", "reset")
    (home.accounts_folder / "accounts.json").write_text("{oops")
    assert budget() == (200_000, "default", [MODEL])


def test_prepare_review_install_and_roll_back(compaction, home, dsh_home, tmp_path):
    dsh_home.install(home, "web")
    folder, web = tmp_path / "review 审阅", ("--profile", "web")
    before = dsh_home.snapshot()

    options = ("--preset", "ptc", "--summary-timeout-ms", 600_000, "--runtime-overlays", "none")
    compaction("prepare", *web, *options, "--output", folder)
    assert sorted(path.name for path in folder.iterdir()) == [
        "cordis.patch.yml",
        "original.yml",
        "package.json",
    ]
    declined = compaction("install", folder, *web, stdin="n\n", expect=1)
    assert "+            name: siwc-desktop-dsh/compaction\n" in declined.stdout
    assert "nothing else changed.\n  summaryTimeoutMs is set to 600000." in declined.stdout
    assert dsh_home.snapshot() == before

    assert "restart it" in compaction("install", folder, *web, "--yes").stdout
    presets = json.loads(compaction("status", "--json").stdout)["presets"]
    assert [each["id"] for each in presets if each["state"] == "repaired"] == ["ptc"]
    assert [each["limits"]["summaryTimeoutMs"] for each in presets] == [300_000, 600_000, 300_000, 300_000]
    compaction("rollback", *web, stdin="y\n")
    assert dsh_home.snapshot() == before

    patch = folder / "cordis.patch.yml"
    patch.write_bytes(patch.read_bytes().replace(b"order: ", b"order: 9"))
    tampered = compaction("diff", folder, "--json", expect=1)
    assert json.loads(tampered.stdout)["findings"] == [
        {"message": "preset-ptc › order was changed.", "file": "cordis.patch.yml", "line": 5}
    ]
    assert "BUNDLE_UNEXPECTED_CHANGE" in tampered.stderr


def test_prepare_needs_the_overlay_assertion_and_a_new_folder(compaction, tmp_path):
    arguments = ("prepare", "--profile", "web", "--output")
    assert "OVERLAYS_UNCONFIRMED" in compaction(*arguments, tmp_path / "new", expect=1).stderr
    assert "OUTPUT_EXISTS" in compaction(*arguments, tmp_path, "--runtime-overlays", "none", expect=1).stderr
    assert not (tmp_path / "new").exists()


def test_the_users_own_preset_is_automatic_and_gets_no_bundle(compaction, home, dsh_home, tmp_path):
    own = dsh_home.path / "cordis.patch.yml"
    own.write_text(
        inserted(preset(plugins=group() + f"- {{id: search, name: search, config: {{token: {SECRET}}}}}\n"))
    )
    options = ("--profile", "web", "--preset", "mine", "--runtime-overlays", "none")

    refused = compaction("prepare", *options, "--output", tmp_path / "new", expect=1)

    assert f"COMPACTION_OVERRIDDEN: Your own patch at {own}, line 2" in refused.stderr
    assert "needs no bundle" in refused.stderr
    assert not (tmp_path / "new").exists()
    assert "automatic once the plugin is installed" in compaction("status", "--profile", "web").stdout

    dsh_home.install(home, "web")
    Siwc(home)("policy", "set", "summaryTimeoutMs=120000")
    shown = compaction("status").stdout
    assert shown.startswith("Profile web: Compaction works on your plan.")
    assert f"mine Automatic 2 min 256 KiB {own}" in " ".join(shown.split())
    assert SECRET not in shown + refused.stdout + refused.stderr


@pytest.mark.skipif(sys.platform == "win32", reason="no such folder name")
def test_the_questions_spell_out_a_profiles_control_characters(compaction, home, dsh_home, tmp_path):
    name, folder = "w\u202eeb\x9b", tmp_path / "bundle"
    dsh_home.install(home, "web")
    (dsh_home.path / "profiles" / "web").rename(dsh_home.path / "profiles" / name)
    profile = ("--profile", name)
    compaction("prepare", *profile, "--preset", "ptc", "--runtime-overlays", "none", "--output", folder)
    for command in (("install", folder), ("rollback",)):
        finished = compaction(*command, *profile, stdin="y\n")
        assert r"profile w\u202eeb\x9b?" in finished.stderr
        assert not {"\u202e", "\x9b"} & set(finished.stdout + finished.stderr)
