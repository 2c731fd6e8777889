"""What the seeded agent and its user do. A seed always gives the same work, whichever adapter carries it.

The figures are those of TraceLab's 4,265 Codex and Claude Code sessions, unless they are called assumed.
"""

import base64
import math
import random
import textwrap
from dataclasses import dataclass, field, replace
from statistics import NormalDist

from tests.benchmarks import inputs
from tests.support.pdfs import sample_pdf

MEDIAN_STEPS = 15
STEPS_IN_A_TURN = 8.8
MEDIAN_OUTPUT, MEAN_OUTPUT, MEAN_ADDED = 214, 523, 1750
MEDIAN_PAUSE, LONG_PAUSE = 86, 21 * 60
#: Sizes are assumed to be log-normal. The output's median and mean give the spread, also for tool results.
SPREAD = math.sqrt(2 * math.log(MEAN_OUTPUT / MEDIAN_OUTPUT))
PAUSE_SPREAD = math.log(LONG_PAUSE / MEDIAN_PAUSE) / NormalDist().inv_cdf(0.9)
#: Past 12,500 tokens DSH would put a result in a file.
LARGEST = 11_000
#: Assumed: a user's message, and the share of each output that is hidden reasoning.
MEAN_PROMPT, HIDDEN = 100, (0.2, 0.8)
#: Assumed: after a checkpoint the agent reads this many files again, of this many tokens.
REREADS, REREAD_TOKENS = 5, 2000
#: Assumed: a longer output than this writes a file. A shorter one comes with a read.
EDIT_TOKENS = 600
LATE_TOOL = "late"
#: Reads bring all that a step adds besides its output and the user's message.
_READS = (1 - 1 / STEPS_IN_A_TURN) * NormalDist(math.log(MEDIAN_OUTPUT), SPREAD).cdf(math.log(EDIT_TOKENS))
_MEAN_READ = (MEAN_ADDED - MEAN_OUTPUT - MEAN_PROMPT / STEPS_IN_A_TURN) / _READS


@dataclass(frozen=True)
class Step:
    """One reply: hidden tokens, visible text, and a call unless it ends the turn."""

    hidden: int
    text: str
    tool: str | None = None
    file: str = ""


@dataclass(frozen=True)
class Turn:
    prompt: str
    steps: list
    #: The user's seconds before it.
    pause: float = 0
    #: What the user does first: "fork" the first session, or "add a tool".
    action: str | None = None
    attached: dict = field(default_factory=dict)


class Work:
    def __init__(self, seed):
        self._dice = random.Random(seed)
        self.turns, self.files, self.is_reviewed = [], {}, False
        self._tokens = 0
        self.rereads = [self._read(20, "Again.", REREAD_TOKENS) for _ in range(REREADS)]

    def steps(self, count, action=None):
        while count:
            length = min(count, self._turn_length())
            self._turn([self._step() for _ in range(length - 1)], action)
            count, action = count - length, None
        return self

    def history(self, tokens):
        goal = self._tokens + tokens
        while self._tokens < goal:
            self._turn([self._step() for _ in range(self._turn_length() - 1) if self._tokens < goal])
        return self

    def forks(self, count, steps):
        for _ in range(count):
            self.steps(steps, "fork")
        return self

    def late_tool(self):
        self._turn([Step(*self._output(), LATE_TOOL)], "add a tool")
        return self

    def looks(self, draw, count):
        """`draw` is one of `inputs`. Each image is read in a step of its own."""
        names = [self._file(".png", base64.b64decode(block["data"])) for block in draw(count)]
        while names:
            length = self._turn_length() - 1
            self._turn([Step(*self._output(), "read_image", name) for name in names[:length]])
            del names[:length]
        return self

    def pdfs(self, count):
        """Each turn brings a scan of a few pages."""
        for number in range(count):
            pages = self._dice.randint(1, 5)
            self._turn([self._step() for _ in range(self._turn_length() - 1)])
            scan = sample_pdf(str(number), pages=pages, size=pages * (400 << 10))
            self.turns[-1].attached[f"scan-{number}.pdf"] = scan
        return self

    def with_pauses(self):
        self.turns = [
            replace(turn, pause=self._dice.lognormvariate(math.log(MEDIAN_PAUSE), PAUSE_SPREAD))
            for turn in self.turns
        ]
        return self

    def with_review(self):
        self.is_reviewed = True
        return self

    def _turn_length(self):
        length = 1
        while self._dice.random() > 1 / STEPS_IN_A_TURN:
            length += 1
        return length

    def _turn(self, calls, action=None):
        prompt = f"Request {len(self.turns)}: {self._text(self._size(MEAN_PROMPT))}."
        self.turns.append(Turn(prompt, [*calls, Step(*self._output())], action=action))

    def _step(self):
        hidden, text = self._output()
        if hidden + len(text) // 4 > EDIT_TOKENS:
            return Step(hidden, text, "write", f"new-{self._tokens}.txt")
        return self._read(hidden, text, self._size(_MEAN_READ))

    def _read(self, hidden, text, tokens):
        # In long lines, so that the numbers that DSH puts before them add little.
        lines = textwrap.wrap(self._text(tokens), 1000)
        return Step(hidden, text, "read", self._file(".txt", "\n".join(lines).encode()))

    def _output(self):
        tokens = self._size(MEAN_OUTPUT)
        hidden = math.ceil(tokens * self._dice.uniform(*HIDDEN))
        self._tokens += hidden
        return hidden, f"{self._text(tokens - hidden)}."

    def _size(self, mean):
        return min(LARGEST, math.ceil(self._dice.lognormvariate(math.log(mean) - SPREAD**2 / 2, SPREAD)))

    def _text(self, tokens):
        self._tokens += tokens
        return inputs.code(1, 4 * max(1, tokens), self._dice.randrange(3_000_000))[0]

    def _file(self, suffix, data):
        name = f"file-{len(self.files)}{suffix}"
        self.files[name] = data
        return name
