"""An agent that wants its interrupt key twice, and whose count a timer can wipe."""

from types import SimpleNamespace

import pytest

from fm_deliver.control.interrupt import Interrupter
from fm_deliver.model.capture import Capture
from tests.composer.screens import HARNESSES
from tests.delivery.world import empty


class Counting:
    """Stands in for the grip on such an agent's pane. Each look takes a tenth of a second."""

    def __init__(self, wiped_before, wiped_after):
        self._wiped_before, self._wiped_after = wiped_before, wiped_after
        self.count = self.presses = self._looks = 0
        self.busy = True
        self.look()

    def look(self):
        self._looks += 1
        self.seen = SimpleNamespace(
            capture=Capture(screen=f"  ⬝⬝⬝  esc {'again to ' * self.count}interrupt"),
            reading=empty(activity="busy" if self.busy else "idle"),
            time=self._looks / 10,
        )
        return self.seen

    def press(self, keys):
        assert self.busy
        self.presses += 1
        self.count = 1 if self.presses in self._wiped_before else self.count + 1
        self.busy = self.count < 2
        if self.presses in self._wiped_after or not self.busy:
            self.count = 0

    def watch(self, judge):
        return next(filter(None, (judge(self.look()) for _ in range(300))), None)


@pytest.mark.parametrize(
    ("wiped_before", "wiped_after", "presses", "ends"),
    [
        ((), (), 2, True),
        ((2,), (), 3, True),
        ((), (1,), 3, True),
        ((2,), (2,), 4, True),
        ((), range(100), 4, False),
    ],
)
def test_a_forgotten_press_is_made_up_for(wiped_before, wiped_after, presses, ends):
    agent = Counting(wiped_before, wiped_after)
    Interrupter(agent)._press(HARNESSES["opencode"])
    assert (agent.presses, not agent.busy) == (presses, ends)
