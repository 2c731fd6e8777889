from tests.support.routing import *  # noqa: F403
