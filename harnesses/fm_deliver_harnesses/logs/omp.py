"""oh-my-pi: Pi's records, in `sessions/FOLDER/TIME_ID.jsonl` under its own home."""

from collections.abc import Sequence
from typing import Self

from fm_deliver.plugin import RunningAgent
from fm_deliver_harnesses.logs import _shared as shared
from fm_deliver_harnesses.logs import pi


class Log(pi.Log):
    @classmethod
    def candidates(cls, agent: RunningAgent) -> Sequence[Self]:
        home = shared.folder(agent, "PI_CODING_AGENT_DIR", ".omp/agent")
        logs = map(cls, shared.changed(agent, home.glob("sessions/*/*.jsonl")))
        return [log for log in logs if shared.in_directory(agent, log.first_with("cwd").get("cwd"))]
