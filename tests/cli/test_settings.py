import json

from click.testing import CliRunner

from siwc_desktop.cli import main
from tests.support.commands import environment


def test_an_import_shows_its_changes_and_waits_for_a_yes(home, tmp_path):
    def siwc(*arguments, stdin=None):
        return CliRunner().invoke(main.siwc, list(map(str, arguments)), stdin, environment(home))

    file = tmp_path / "all.json"
    siwc("network", "set", "http://127.0.0.1:9", "--no-test")
    siwc("policy", "set", "maxRetries=2")
    assert siwc("settings", "export", file).exit_code == 0
    exported = siwc("settings", "export").stdout
    assert exported == file.read_text()
    (home.root / "settings.json").unlink()

    declined = siwc("settings", "import", file, stdin="n\n")
    assert "Retries: Default (5) → 2" in declined.stdout
    assert "Warning: Your sign-in and all requests will go through the proxy 127.0.0.1:9" in declined.stdout
    preview = json.loads(siwc("settings", "import", "-", "--dry-run", "--json", stdin=exported).stdout)
    assert preview["imported"] is False
    assert {"key": "requestPolicy.maxRetries", "old": None, "new": 2} in preview["changes"]
    assert siwc("settings", "import", "-", stdin=exported).exit_code == 2
    assert not (home.root / "settings.json").exists()

    assert json.loads(siwc("settings", "import", file, "--json", "--yes").stdout)["imported"] is True
    assert siwc("settings", "export").stdout == exported
    assert "Nothing would change" in siwc("settings", "import", file).stdout
