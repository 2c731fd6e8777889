from siwc_desktop.dsh.plugin.changes import Operation, Plan, Step
from siwc_desktop.dsh.plugin.connect import Changes


def test_an_update_beside_a_new_install_asks_for_one_restart(dsh_home):
    steps = (Step("Copy the plugin."),)
    update = Plan(Operation.UPDATE, dsh_home.profile("web"), steps)
    install = Plan(Operation.INSTALL, dsh_home.profile("acp"), steps)
    for plans in ([update, install], [install, update]):
        assert Changes(plans, []).afterwards == "If DSH is running, restart it for the change to apply."
