import pytest

from siwc_desktop.dsh.bridge.plugin_reports import LOSSES, describe_loss, read_report
from siwc_desktop.dsh.contract import CONTRACT
from tests.support.bridge import BridgeClient

ON, OFF = {"state": "on"}, {"state": "off", "reason": "No such export."}


def tell(home, dsh_home, *reports):
    with BridgeClient(home) as bridge:
        assert bridge.greet()["takesReports"]
        for profile, guard in reports:
            parts = {"images": ON, "guard": guard}
            bridge.send(
                type="report", dshHome=str(dsh_home), profile=profile, dshVersion="0.3.0", parts=parts
            )
        assert bridge.call("models").failure["code"] == "SIGN_IN_REQUIRED"
    assert bridge.process.returncode == 0


def test_the_last_report_of_each_profile_is_kept_and_replaces_a_damaged_one(home, tmp_path):
    dsh_home = tmp_path / "dsh 主页"
    tell(home, dsh_home, ("web", ON), ("../sdk", ON), ("web", OFF))
    web = read_report(home.root, dsh_home, "web")
    assert (web.dsh_version, list(web.parts_off), web.parts["guard"].reason) == (
        "0.3.0",
        ["guard"],
        OFF["reason"],
    )
    assert read_report(home.root, dsh_home, "../sdk").parts_off == {}
    assert read_report(home.root, tmp_path / "another", "web") is None

    for damage in (b"{", b"\xff", b'{"version": 2}'):
        for path in (home.root / "plugin-reports").iterdir():
            path.write_bytes(damage)
        assert read_report(home.root, dsh_home, "web") is None
    tell(home, dsh_home, ("web", OFF))
    assert read_report(home.root, dsh_home, "web") == web


def test_a_report_that_cannot_be_saved_is_logged_and_ends_nothing(home, tmp_path):
    home.root.mkdir()
    (home.root / "plugin-reports").touch()
    tell(home, tmp_path, ("web", ON))
    assert read_report(home.root, tmp_path, "web") is None
    assert (home.root / "bridge.log").read_text().splitlines()[1] == "SiwcError"


@pytest.mark.parametrize("part", CONTRACT.parts)
def test_each_part_says_what_is_lost_without_it(part):
    assert describe_loss(part) == LOSSES[part]
