"""`list` over real agents, in the scene of the README's picture."""

from tools.list_picture import scene, screen_of_list, svg


def test_list_agrees_with_state_and_puts_the_dialog_first():
    with scene() as (home, server, inside, *_):
        rows = home.fm("list", "--json", env=inside).objects
        states = [home.fm("state", row["name"], "--json").json for row in rows]
        picture = svg(screen_of_list(home, server))
    assert [(r["name"], r["harness"], r["activity"], r["held_up"]) for r in rows] == [
        ("api", "claude", "blocked", "in_the_way"),
        ("tests", "codex", "busy", None),
    ]
    assert [state["activity"] for state in states] == ["blocked", "busy"]
    assert {row["cwd"] for row in rows} == {str(home.project)}
    assert "permission" in picture
    assert str(home.path) not in picture
    assert "https:" not in picture
