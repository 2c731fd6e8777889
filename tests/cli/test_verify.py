import json

from click.testing import CliRunner

from siwc_desktop.base.codes import Code
from siwc_desktop.cli.verify import verify
from siwc_desktop.diagnostics.selftest import SelfTestStep
from tests.support.commands import environment
from tests.support.dsh import write_program


def test_a_failure_is_listed_as_json_and_then_raised(home, tmp_path):
    command = write_program(tmp_path / "dsh", '[ "$1" = --version ] && echo 9.0.0')
    result = CliRunner().invoke(verify, ["--json"], env=environment(home, SIWC_DSH=str(command)))
    rows = json.loads(result.stdout)
    assert [row["name"] for row in rows] == list(SelfTestStep)
    assert [row["verdict"] for row in rows] == ["failed", *["skipped"] * 5]
    assert rows[0]["code"] == result.exception.code == Code.SELF_TEST_FAILED
