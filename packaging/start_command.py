"""The frozen `siwc`."""

from environment import hand_back

from siwc_desktop.cli.main import main

hand_back()
main()
