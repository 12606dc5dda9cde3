"""Real coding agents, offline, against a fake model that knows what was submitted."""

from tests.live.lab.agent import Agent
from tests.live.lab.home import Home
from tests.live.lab.installation import CONDA_TMUX, PREFIX, SYSTEM_TMUX
from tests.live.lab.recipes import RECIPES
from tests.live.lab.session import Lab
from tests.live.lab.tmux import TmuxServer
from tests.live.lab.waiting import LabError, wait_until

AGENTS = tuple(RECIPES)

__all__ = [
    "AGENTS",
    "CONDA_TMUX",
    "PREFIX",
    "SYSTEM_TMUX",
    "Agent",
    "Home",
    "Lab",
    "LabError",
    "TmuxServer",
    "wait_until",
]
