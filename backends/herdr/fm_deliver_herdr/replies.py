"""The parts of herdr's replies that we use. Other fields are ignored."""

from msgspec import Struct


class Pong(Struct):
    version: str
    protocol: int


class Scroll(Struct):
    viewport_rows: int


class Pane(Struct):
    pane_id: str
    terminal_id: str
    workspace_id: str
    tab_id: str
    agent_status: str = "unknown"
    label: str | None = None
    cwd: str | None = None
    foreground_cwd: str | None = None
    terminal_title: str | None = None
    scroll: Scroll | None = None


class Workspace(Struct):
    workspace_id: str
    label: str


class Tab(Struct):
    tab_id: str
    label: str


class Agent(Struct):
    pane_id: str
    name: str | None = None


class Member(Struct):
    pid: int
    name: str
    argv: tuple[str, ...] | None = None


class Processes(Struct):
    shell_pid: int | None = None
    foreground_process_group_id: int | None = None
    foreground_processes: tuple[Member, ...] = ()


class Read(Struct):
    text: str


class Layout(Struct):
    focused_pane_id: str
