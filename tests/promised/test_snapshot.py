import pytest

from tests.promised import snapshot, surface
from tests.promised.python_names import of_call

TOURED = ("json", "mcp_results")


@pytest.mark.parametrize(
    "part",
    [pytest.param(name, marks=[pytest.mark.tmux] * (name in TOURED)) for name in surface.PARTS],
)
def test_what_was_promised_still_holds(part):
    promised = snapshot.read(part)
    assert promised
    assert snapshot.breaks(promised, surface.PARTS[part]()) == [], "See docs/compatibility.md."


def original(target: str, *, wait: float = 10) -> str: ...
def with_an_option(target: str, *, wait: float = 10, loud: bool = False) -> str: ...
def taking_more(target: str | int = "", wait: float | None = 10) -> str: ...
def renamed(pane: str, *, wait: float = 10) -> str: ...
def reordered(wait: float = 10, target: str = "") -> str: ...
def without_an_option(target: str) -> str: ...
def needing_more(target: str, *, host: str, wait: float = 10) -> str: ...
def with_another_default(target: str, *, wait: float = 5) -> str: ...
def giving_none(target: str, *, wait: float = 10) -> str | None: ...


@pytest.mark.parametrize("later", [with_an_option, taking_more])
def test_an_addition_passes(later):
    assert snapshot.breaks(of_call("send", original), of_call("send", later)) == []


@pytest.mark.parametrize(
    ("later", "complaint"),
    [
        (renamed, "send(target) is gone"),
        (reordered, "send(target) has lost `at 1`"),
        (without_an_option, "send(wait) is gone"),
        (needing_more, "send() now needs host"),
        (with_another_default, "send(wait) has lost `default 10`"),
        (giving_none, "send() has lost `gives str`"),
    ],
)
def test_an_incompatible_change_is_named(later, complaint):
    assert complaint in snapshot.breaks(of_call("send", original), of_call("send", later))
