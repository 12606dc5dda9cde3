"""The tools' ways to name an agent, and to reach several."""

from tests.fleet.test_broadcast import crew as crew


def test_agents_are_named_listed_asked_and_waited_for(crew, serve, monkeypatch):
    own, first, second = crew
    monkeypatch.setenv("TMUX_PANE", own.removeprefix("tmux:"))
    wire = serve("--allow=lifecycle")
    assert wire.call("name", target=first, name="api")["reason"] == "named"
    assert [each["target"] for each in wire.call("list", only_name=["a*"])["agents"]] == [first]
    assert wire.call("ask", target="api", others=[own], text="Well?")["reason"] == "own_pane"
    asked = wire.call("ask", target="api", others=[second], text="Well?")
    assert [(each["target"], each["reason"]) for each in asked["results"]] == [
        (first, "replied"),
        (second, "replied"),
    ]
    late = wire.call("wait", target="api", others=[second], any=True, until="busy", timeout=0.1)
    assert (late["outcome"], len(late["results"])) == ("deferred", 2)
