"""The parts of the Request policy page."""
