"""The real DSH with our plugin, or with its own adapter, in front of one stand-in service."""

import base64
import json
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import psutil

from siwc_desktop.core.home import Home
from siwc_desktop.dsh.contract import PROVIDER_ID
from tests.benchmarks.measure import MIB
from tests.benchmarks.stand_in import ANSWER, CONTEXT_TOKENS, Elsewhere, digest
from tests.support.accounts import sign_in_blocking
from tests.support.commands import Siwc
from tests.support.dsh import DshHome
from tests.support.hosts import MODEL, SdkHost

HTTP, WEBSOCKET, PI_AI, CODEX = "HTTP", "WebSocket", "llm-pi-ai", "Codex WebSocket"
_PROVIDERS = {HTTP: PROVIDER_ID, WEBSOCKET: PROVIDER_ID, PI_AI: "peer", CODEX: "openai-codex"}
#: The Codex adapter reads an account from its key.
_CLAIMS = json.dumps({"https://api.openai.com/auth": {"chatgpt_account_id": "a"}})
_KEY = f"e30.{base64.b64encode(_CLAIMS.encode()).decode()}.none"


class Arena:
    def __init__(self, folder, service):
        self.service = service
        #: The tools of the first request, which every other must offer too.
        self.tools = None
        self._folder = folder

    def side(self, name):
        return Side(self, name, Path(tempfile.mkdtemp(dir=self._folder)))

    @contextmanager
    def slow(self):
        self.service.set_slow(True)
        yield
        self.service.set_slow(False)


@contextmanager
def arena(linked=False):
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder, Elsewhere() as elsewhere:
        yield Arena(Path(folder).resolve(), elsewhere.StandIn(linked))


class Side:
    """One user's set-up. DSH runs inside a `with` block, and can be started again."""

    def __init__(self, arena, name, folder):
        self.arena, self.name = arena, name
        self.dsh = DshHome(folder)
        url = arena.service.url()
        if name in (HTTP, WEBSOCKET):
            self.home = Home(folder / "siwc", url, "file")
            sign_in_blocking(self.home)
            self.dsh.install(self.home)
        if name == WEBSOCKET:
            Siwc(self.home)("network", "set", "--transport", "websocket")
        model = {"id": MODEL, "contextWindow": CONTEXT_TOKENS, "input": ["text", "image"]}
        shared = {"baseURL": f"{url}/v1", "apiKeyEnv": "PEER_KEY", "models": [model]}
        own = {"transport": "auto"} if name == CODEX else {"api": "openai-responses"}
        providers = {_PROVIDERS[CODEX if name == CODEX else PI_AI]: shared | own}
        # DSH loads its own adapter for our users too.
        self.rows = [
            {"id": "llm-pi-ai", "disabled": False, "config": {"providers": providers}},
            {"id": "session-title-llm", "disabled": True},
        ]

    def __enter__(self):
        self.host = SdkHost(self.dsh, self.rows, env={"PEER_KEY": _KEY}, provider=_PROVIDERS[self.name])
        self.host.__enter__()
        return self

    def __exit__(self, *_):
        self.host.__exit__()

    def chat(self, prompts=(), images=()):
        """A session whose history is `prompts`, each with its answer, and then `images`."""
        chat = Chat(self)
        for text in prompts:
            chat.say(text)
        if images:
            chat.say("Look at these.", images)
        chat.step()
        return chat

    def cpu_ms(self):
        """What DSH's own process has used, and what its children have. Linux only."""
        # This is clock_getcpuclockid, which counts nanoseconds. psutil counts hundredths of a second.
        own, *children = (time.clock_gettime(~each.pid << 3 | 2) * 1000 for each in self._processes())
        return own, sum(children)

    def pss_mib(self):
        return sum(each.memory_full_info().pss for each in self._processes()) / MIB

    def _processes(self):
        dsh = psutil.Process(self.host.pid)
        return [dsh, *dsh.children(recursive=True)]


class Chat:
    def __init__(self, side):
        self.side = side
        self._session = side.host.session()
        self._prompts, self._images = [], 0

    def say(self, text, images=(), expected=ANSWER):
        """The milliseconds until the whole answer."""
        started = time.perf_counter()
        turn = self._session.run([{"type": "text", "text": text}, *images])
        elapsed = time.perf_counter() - started
        assert turn.text == expected
        self._prompts.append(digest(text))
        self._images += len(images)
        return elapsed * 1000

    def step(self, expected=ANSWER):
        """One more short turn, checked."""
        elapsed = self.say("Go on.", expected=expected)
        self.check()
        return elapsed

    def check(self):
        """The latest request must have brought the whole conversation, on this side's transport."""
        arena, name = self.side.arena, self.side.name
        self.delivery = delivery = arena.service.delivery()
        delivered = iter(delivery.prompts)
        assert all(prompt in delivered for prompt in self._prompts), f"{name} left out a prompt"
        assert delivery.answers == len(self._prompts) - 1, f"{name} left out an answer"
        assert len(delivery.images) == self._images, f"{name} left out an image"
        arena.tools = arena.tools or delivery.tools
        assert delivery.tools == arena.tools, f"{name} offered other tools"
        assert delivery.over_websocket == (name in (WEBSOCKET, CODEX)), f"{name} took the other transport"
