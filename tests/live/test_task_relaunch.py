"""A real agent is launched as a firstmate task, and relaunched by the task's id."""

from fm_deliver.crew.launch import launch_task
from fm_deliver.crew.records import read_fields
from tests.live.test_launch_and_relaunch import history_after, user_of
from tests.live.tiers import in_ci
from tests.support.git import new_repository


@in_ci("pi", argument="kind")
def test_a_task_keeps_its_reason_and_its_conversation_across_a_relaunch(
    kind, tmp_path, monkeypatch
):
    record = tmp_path / "state" / "t1.meta"
    record.parent.mkdir()
    with user_of(kind) as agent, monkeypatch.context() as patch:
        patch.setenv("FM_HOME", str(tmp_path))
        new_repository(agent.cwd)
        pane = launch_task("t1", kind, reason_code="SYNTHESIS", cwd=agent.cwd, args=agent.argv[1:])
        if agent.asks_for_trust:
            dialog = pane.launched.dialog
            assert pane.answer(dialog.choices[dialog.selected]).ok
        assert history_after(agent, "t1", "word-one") == ["word-one"]
        before = read_fields(record)

        assert pane.relaunch(resume=True).ok, pane.peek()

        assert history_after(agent, "fm-t1", "word-two") == ["word-one", "word-two"]
        after = read_fields(record)
    assert after.pop("spawn_gen") != before.pop("spawn_gen")
    assert (after, after["reason_code"]) == (before, "SYNTHESIS")
