from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.command import report, run


def test_words_join_with_spaces_and_the_receipt_is_whole(agent, tmux_target):
    receipt = report("send", tmux_target, "Run", "the", "tests.")
    assert (receipt["outcome"], receipt["reason"]) == ("delivered", "in_history")
    assert (receipt["target"], receipt["harness"]) == (tmux_target, "practice")
    assert receipt["id"]
    assert isinstance(receipt["elapsed_ms"], int)
    assert (agent.messages(), agent.keys()) == (["Run the tests."], ["Enter"])


def test_a_person_is_told_the_outcome(agent, tmux_target):
    result = run("send", tmux_target, "hello")
    assert result.code == 0
    assert "delivered" in (result.stdout + result.stderr).lower()
    assert agent.messages() == ["hello"]


def test_a_bare_address_means_the_enclosing_server(agent, tmux_pane_id, inside):
    assert report("send", tmux_pane_id, "hello", env=inside)["target"].startswith("tmux")
    assert agent.messages() == ["hello"]


@pytest.mark.parametrize("text", ["--json", "-rf;", "Enter", "a\\", "/etc/hosts is broken"])
def test_text_stays_text(agent, tmux_target, text):
    report("send", tmux_target, "--", text)
    assert (agent.messages(), agent.commands()) == ([text], [])


def test_text_survives_the_c_locale(agent, tmux_target):
    text = "日本語 cafe\u0301 🎉"
    report("send", tmux_target, text, env={"LC_ALL": "C"})
    assert agent.messages() == [text]


def test_a_windows_file_gives_the_clean_text(agent, tmux_target, tmp_path):
    path = tmp_path / "the message.txt"
    path.write_bytes(b"\xef\xbb\xbfone\r\n\r\n\x1b[31mtwo\x1b[0m\r\n")
    report("send", tmux_target, "--file", path)
    assert agent.messages() == ["one\n\ntwo"]


def test_the_largest_message_arrives_from_stdin(agent, tmux_target):
    text = "1234567 " * 131_071 + "the end."
    report("send", tmux_target, "-", stdin=text.encode())
    assert agent.messages() == [text]


def test_senders_at_once_take_turns(agent, tmux_target):
    texts = [f"message {number}" for number in range(5)]
    with ThreadPoolExecutor(len(texts)) as pool:
        list(pool.map(lambda text: report("send", tmux_target, text, "--wait=60"), texts))
    assert sorted(agent.messages()) == texts


def test_a_draft_is_kept(agent, tmux_target, shows, typed):
    agent.type("half a thought")
    shows("half a thought")
    receipt = report("send", tmux_target, "hello", "--wait=0", code=4)
    assert (receipt["outcome"], receipt["reason"]) == ("deferred", "draft")
    assert typed() == []


@pytest.mark.parametrize("when_busy", ["auto", "force"])
def test_a_dialog_is_left_alone(agent, tmux_target, shows, typed, when_busy):
    agent.open_dialog()
    shows("1. Yes")
    receipt = report("send", tmux_target, "1", "--wait=0", "--when-busy", when_busy, code=4)
    assert receipt["reason"] == "dialog"
    assert typed() == []


def test_a_busy_agent_queues_it(agent, tmux_target, shows):
    agent.busy()
    shows("Working")
    assert report("send", tmux_target, "next")["outcome"] == "queued"
    assert (agent.status().queue, agent.interruptions()) == (("next",), 0)


@pytest.mark.parametrize("options", [["--when-busy=refuse"], ["--when-busy=wait", "--wait=0.1"]])
def test_a_busy_agent_can_be_left_in_peace(agent, tmux_target, shows, typed, options):
    agent.busy()
    shows("Working")
    assert report("send", tmux_target, "next", *options, code=4)["reason"] == "busy"
    assert typed() == []


def test_the_config_sets_defaults_and_options_win(agent, tmux_target, shows, config_folder):
    config = b"\xef\xbb\xbf[send]\r\nwhen_busy = 'refuse'\r\n"
    (config_folder / "config.toml").write_bytes(config)
    agent.busy()
    shows("Working")
    report("send", tmux_target, "first", code=4)
    report("send", tmux_target, "second", "--when-busy=auto")
    assert agent.messages() == ["second"]


def test_a_command_runs_only_when_asked(agent, tmux_target):
    assert report("send", tmux_target, "--command", "/help")["reason"] == "command_ran"
    assert (agent.commands(), agent.messages()) == (["/help"], [])


def test_an_unknown_command_fails(tmux_target):
    assert report("send", tmux_target, "--command", "/nope", code=1)["reason"] == "command_rejected"
