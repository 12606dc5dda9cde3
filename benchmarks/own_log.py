"""A reader for `long_list`. It stands alone, because the command that is timed loads it."""

from fm_deliver.plugin import RunningAgent
from tests.support import practice_log


class OwnLog(practice_log.Log):
    @classmethod
    def owned_by(cls, agent: RunningAgent) -> "OwnLog":
        return cls(agent.env[practice_log.FILES])
