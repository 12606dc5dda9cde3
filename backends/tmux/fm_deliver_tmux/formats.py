"""Asking tmux for facts about panes, in a form that no title or folder name can imitate."""

import os
from collections.abc import Mapping

from fm_deliver.plugin import BackendError, Reason

IDENTITY = "#{pid}:#{start_time}:#{pane_id}:#{pane_pid}"
# The name goes back into a format in the guard, so it keeps nothing that a format would read.
OCCUPANT = IDENTITY + ":#{s/[^A-Za-z0-9]/_/:pane_current_command}"
WINDOW = "#{?automatic-rename,,#{window_name}}"
_NOT_TAKING_INPUT = "#{||:#{pane_dead},#{||:#{pane_in_mode},#{pane_input_off}}}"


def key_times(address: str) -> str:
    """For each attached session whose keys go to this pane, `+` and the second of its last key."""
    gets_keys = (
        f"#{{&&:#{{==:#{{pane_id}},{address}}},#{{||:#{{pane_active}},#{{pane_synchronized}}}}}}"
    )
    each = f"#{{S:#{{?session_attached,#{{P:#{{?{gets_keys},+#{{session_activity}},}}}},}}}}"
    # Going through the sessions is slow where there are many, and most windows are not on show.
    return f"#{{?window_active_clients,{each},}}"


def guard(address: str, token: str) -> str:
    """True while the pane takes input, and `OCCUPANT` and `key_times` still expand to `token`."""
    return f"#{{?{_NOT_TAKING_INPUT},0,#{{==:{OCCUPANT}{key_times(address)},{token}}}}}"


class Query:
    """Fields between marks that are drawn afresh for each call."""

    def __init__(self, *variables: str, **formats: str) -> None:
        self._fields = {name: f"#{{{name}}}" for name in variables} | formats
        self._mark = f"<{os.urandom(8).hex()}>"
        self.format = self._mark + self._mark.join(self._fields.values()) + self._mark

    def cut(self, output: str) -> tuple[str, str]:
        """Up to the end of this query's last record, and what follows its line."""
        before, mark, after = output.rpartition(self._mark)
        return before + mark, after.removeprefix("\n")

    def parse(self, output: str) -> tuple[str, list[Mapping[str, str]]]:
        """What was printed before the first record, and the records."""
        before, *values = output.split(self._mark)
        step = len(self._fields) + 1
        if not values or len(values) % step:
            raise BackendError(Reason.BACKEND_ERROR, "tmux's reply was cut short. Try again.")
        return before, [
            dict(zip(self._fields, values[start : start + step - 1], strict=True))
            for start in range(0, len(values), step)
        ]
