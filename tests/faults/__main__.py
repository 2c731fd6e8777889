"""500 kills, spread over every operation that writes: `python -m tests.faults [SEED]`."""

import sys
import tempfile
from pathlib import Path

from siwc_desktop.core.home import Home
from siwc_desktop.simulator import Simulator
from tests.faults import kills
from tests.support.dsh import DshHome

#: The name, the scenario, whether DSH has pnpm (None without DSH), and the number of kills.
PLAN = [
    ("Sign-in", kills.SignIn, None, 120),
    ("Refresh", kills.Refresh, None, 200),
    ("Settings save", kills.SettingsSave, None, 80),
    ("Install, shared folder", kills.Install, False, 20),
    ("Install, plugin manager", kills.Install, True, 35),
    ("Rollback, shared folder", kills.Rollback, False, 15),
    ("Rollback, plugin manager", kills.Rollback, True, 30),
]


def main(seed):
    print("| Killed during | Kills | Found afterwards |\n|---|--:|---|")
    for name, scenario, pnpm, count in PLAN:
        with tempfile.TemporaryDirectory() as folder, Simulator() as simulator:
            home = Home(Path(folder) / "siwc", simulator.url, "file")
            dsh_home = () if pnpm is None else (DshHome(Path(folder), pnpm),)
            states = kills.kill_repeatedly(scenario(home, *dsh_home), simulator, count, seed)
        found = "; ".join(f"{state}: {times}" for state, times in states.most_common())
        print(f"| {name} | {count} | {found} |", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1)
