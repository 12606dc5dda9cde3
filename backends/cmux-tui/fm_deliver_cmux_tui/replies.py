"""The parts of cmux-tui's replies that we read."""

from collections.abc import Iterator

from msgspec import Struct

_SGR_OF_BIT = (1, 3, 9, 7, 2, 8, 5)


class Server(Struct):
    app: str
    version: str
    build_commit: str | None = None


class Tab(Struct):
    surface: int
    tab_resource_id: str | None = None
    terminal_resource_id: str | None = None
    name: str | None = None
    title: str | None = None
    dead: bool = False


class Split(Struct):
    tabs: list[Tab] = []


class Screen(Struct):
    panes: list[Split] = []


class Workspace(Struct):
    resource_id: str
    name: str | None = None
    active: bool = False
    screens: list[Screen] = []


class Tree(Struct):
    workspaces: list[Workspace]

    def terminals(self) -> Iterator[tuple[str, Workspace, Tab]]:
        """One terminal may be shown in several tabs. A browser's tab has none."""
        for workspace in self.workspaces:
            for screen in workspace.screens:
                for tab in (tab for split in screen.panes for tab in split.tabs):
                    if tab.terminal_resource_id:
                        yield tab.terminal_resource_id, workspace, tab


class Program(Struct):
    pid: int | None = None
    cwd: str | None = None
    foreground_cwd: str | None = None


class Made(Struct):
    workspace_id: str
    terminal_id: str = ""


class Creation(Struct):
    value: Made


class PlainScreen(Struct):
    text: str
    cols: int
    rows: int
    cursor_col: int
    cursor_row: int
    cursor_visible: bool


class Size(Struct):
    cols: int
    rows: int


class Cursor(Struct):
    x: int
    y: int
    visible: bool


class Run(Struct):
    text: str
    attrs: int = 0
    fg: str | None = None
    bg: str | None = None
    underline: str | None = None

    def __post_init__(self) -> None:
        self.fg, self.bg = _rgb(self.fg), _rgb(self.bg)

    def styled(self) -> str:
        codes = [str(code) for bit, code in enumerate(_SGR_OF_BIT) if self.attrs >> bit & 1]
        codes += ["4"] if self.underline else []
        codes += [f"{layer};2;{rgb}" for layer, rgb in ((38, self.fg), (48, self.bg)) if rgb]
        return f"\x1b[{';'.join(codes)}m{self.text}\x1b[0m" if codes else self.text


class Row(Struct):
    runs: list[Run]


class Render(Struct):
    size: Size
    cursor: Cursor
    rows: list[Row]

    def screen(self) -> str:
        return "".join("".join(map(Run.styled, row.runs)).rstrip(" ") + "\n" for row in self.rows)


def _rgb(colour: str | None) -> str | None:
    return colour and ";".join(map(str, bytes.fromhex(colour.removeprefix("#"))))
