"""The parts of the Harness page."""
