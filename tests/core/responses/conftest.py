import pytest

from tests.core.responses.conversation import Conversation
from tests.support.routing import *  # noqa: F403


@pytest.fixture
def chat(signed_in, simulator):
    return Conversation(signed_in, simulator)
