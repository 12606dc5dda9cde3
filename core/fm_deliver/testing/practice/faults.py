"""What a test can order, and how those orders come between the keyboard and the agent."""

import math
from collections import deque
from collections.abc import Sequence
from typing import Any, Literal, get_args

from fm_deliver.testing.practice.agent import CHOICES, QUESTION, Agent
from fm_deliver.testing.practice.keyboard import Input

Moment = Literal[
    "before_paste", "after_paste", "before_submit", "after_submit", "before_key", "after_key"
]
"""`before_` is when the input has arrived and has had no effect yet. `after_` is when it has had
its effect, which is not drawn yet. `key` is any key but Enter."""


class Faults:
    """The order NAME is the method `order_NAME`."""

    def __init__(self, agent: Agent) -> None:
        self.agent = agent
        self.inputs: deque[Input] = deque()
        self.stalled = False
        self.dying = False
        self._pastes_to_swallow = 0
        self._submits_to_swallow = 0
        self._submits_as_newline = 0
        self._triggers: dict[str, list[Sequence[Any]]] = {name: [] for name in get_args(Moment)}

    @property
    def frozen(self) -> bool:
        return self.stalled or self.dying or not self.agent.running

    def obey(self, name: str, *arguments: Any) -> None:
        getattr(self, f"order_{name}")(*arguments)

    def pass_inputs(self) -> None:
        while self.inputs and not self.frozen:
            kind, text = self.inputs[0]
            action = "paste" if kind == "paste" else "submit" if text == "Enter" else "key"
            self._fire(f"before_{action}")
            if self.frozen:
                return
            self._pass(self.inputs.popleft())
            self._fire(f"after_{action}")
            if not self.frozen:
                self.agent.advance()

    def _pass(self, entered: Input) -> None:
        self.agent.record(entered.kind, text=entered.text, in_dialog=bool(self.agent.dialog))
        match entered:
            case ("paste", _) if self._pastes_to_swallow:
                self._pastes_to_swallow -= 1
            case ("paste", text):
                self.agent.paste(text)
            case ("key", "Enter") if self._submits_to_swallow:
                self._submits_to_swallow -= 1
            case ("key", "Enter") if self._submits_as_newline:
                self._submits_as_newline -= 1
                self.agent.press("M-Enter")
            case ("key", key):
                self.agent.press(key)

    def _fire(self, moment: str) -> None:
        orders, self._triggers[moment] = self._triggers[moment], []
        for order in orders:
            self.obey(*order)

    def order_status(self) -> None:
        """Every order is answered with the status, so this one has nothing to do."""

    def order_on(self, moment: Moment, name: str, *arguments: Any) -> None:
        getattr(self, f"order_{name}")  # A misspelt order fails now, while the test is listening.
        self._triggers[moment].append((name, *arguments))

    def order_stall(self) -> None:
        self.stalled = True

    def order_resume(self) -> None:
        self.stalled = False

    def order_die(self) -> None:
        self.dying = True

    def order_swallow_paste(self, count: int = 1) -> None:
        self._pastes_to_swallow = count

    def order_swallow_submit(self, count: int = 1) -> None:
        self._submits_to_swallow = count

    def order_submit_as_newline(self, count: int = 1) -> None:
        self._submits_as_newline = count

    def order_open_dialog(self, question: str = QUESTION, choices: Sequence[str] = CHOICES) -> None:
        self.agent.open_dialog(question, choices)

    def order_close_dialog(self) -> None:
        self.agent.dialog = None

    def order_busy(self) -> None:
        if self.agent.busy:
            self.agent.turn_ends = math.inf
        else:
            self.agent.start_turn()

    def order_release(self) -> None:
        if self.agent.busy:
            self.agent.turn_ends = 0

    def order_give_back(self) -> None:
        self.agent.gives_back = True

    def order_reply(self, text: str) -> None:
        self.agent.next_replies.append(text)

    def order_type(self, text: str) -> None:
        self.agent.editor.type(text)

    def order_press(self, key: str) -> None:
        self.agent.press(key)

    def order_clear(self) -> None:
        self.agent.editor.clear()
