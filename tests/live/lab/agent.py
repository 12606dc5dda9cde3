"""One real agent, set up but not started, so that any terminal can run it."""

from collections.abc import Mapping, Sequence
from typing import Self

from tests.live.lab.extras import EXTRAS
from tests.live.lab.home import Home
from tests.live.lab.installation import AGENT_BIN, NPM, PREFIX, extra_bin
from tests.live.lab.model import TOOL_FILE, FakeModel
from tests.live.lab.recipes import RECIPES, Options
from tests.live.lab.waiting import LabError

CODEX_PACKAGES = ".codex/packages"


def _link_codex_daemon(home: Home) -> None:
    """Codex's first start would copy its whole package into the home, 400 MB, to run it there."""
    [package] = NPM.glob("node_modules/@openai/codex-*/vendor/*")
    daemon = home.path / CODEX_PACKAGES / "app-server-daemon"
    release = daemon / "releases" / f"{RECIPES['codex'].version}-{package.name}"
    release.parent.mkdir(parents=True)
    release.symlink_to(package)
    (daemon / "current").symlink_to(release)


class Agent:
    """Run `argv` with `env` in `cwd`, and `model` sees what the agent submits.

    Most agents read the model's address from a file as they start. So start an agent before
    setting up another of its kind in the same home.
    """

    def __init__(
        self,
        name: str,
        home: Home,
        *,
        theme: str = "dark",
        trust_dialog: bool = False,
        args: Sequence[str] = (),
        env: Mapping[str, str] | None = None,
    ) -> None:
        program = extra_bin(name) if name in EXTRAS else AGENT_BIN / name
        if not program.exists():
            raise LabError(
                f"{name} is not under {PREFIX}: run `python -m tests.live.lab install {name}`"
            )
        self.name = name
        self.home = home
        self.recipe = (RECIPES | EXTRAS)[name]
        self.model = FakeModel()
        launch = self.recipe.launch(
            Options(self.model.url, home.path, home.project, theme, trust_dialog)
        )
        first_of_kind = not any((home.path / path).exists() for path in launch.files)
        home.write(
            {
                path: text
                for path, text in launch.files.items()
                if first_of_kind or self.model.url in text
            }
        )
        if name == "codex" and first_of_kind:
            _link_codex_daemon(home)
        if name in EXTRAS:  # tmux gives a new pane its caller's PATH, so it has to be the home's.
            home.env["PATH"] += f":{program}"
        self.argv = [*launch.argv, *args]
        self.env = {**home.env, **launch.env, **(env or {})}
        self.cwd = home.project
        # Whoever starts it has to answer a trust dialog with Enter.
        self.asks_for_trust = launch.accept_trust and first_of_kind

    def __enter__(self) -> Self:
        self.model.__enter__()
        return self

    def __exit__(self, *exc: object) -> None:
        self.model.__exit__(*exc)

    @property
    def tool_ran(self) -> bool:
        """Whether the shell command that `TOOL` asks for was approved."""
        return (self.cwd / TOOL_FILE).exists()

    def forget_tool(self) -> None:
        (self.cwd / TOOL_FILE).unlink(missing_ok=True)
