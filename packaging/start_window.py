"""The frozen `siwc-desktop`."""

from environment import hand_back

from siwc_desktop.ui.main import main

hand_back()
main()
