"""The practice agent's record of events, read as a session log that nothing ties to a process."""

import re

import fm_deliver
from fm_deliver.plugin import JsonLinesLog, LogEvent, Usage
from tests.support.waiting import until

FILES = "PRACTICE_LOGS"


class Log(JsonLinesLog):
    @classmethod
    def candidates(cls, agent):
        return [cls(place) for place in agent.env[FILES].split(":")]

    @property
    def session(self):
        return self.path.parent.name

    def events(self, record, around):
        text, time = record.get("text", ""), record["time"]
        if record["event"] in ("message", "reply"):
            yield LogEvent(kind=record["event"], text=text, time=time)
        elif record["event"] == "turn_ended":
            said = next(around.earlier()).get("text", "")
            kind = "interrupted" if record["interrupted"] else "finished"
            yield LogEvent(
                kind="failed" if said.startswith("Error") else kind, text=said, time=time
            )


class WithoutTheQueue(Log):
    """As a real agent's log, it doesn't have a message that is only queued."""

    def events(self, record, around):
        return () if record.get("queued") else super().events(record, around)


class Withdrawing(Log):
    """For an agent that takes an interrupted message back."""

    def events(self, record, around):
        if record["event"] == "turn_ended" and record["interrupted"]:
            said = next(each["text"] for each in around.earlier() if each["event"] == "message")
            return [LogEvent(kind="interrupted", time=record["time"], withdrawn=said)]
        return super().events(record, around)


class Metered(Log):
    def usage(self):
        return Usage(model="small", context_tokens=1234)


class Broken(Log):
    def after(self, position):
        raise RuntimeError("a bug in a plugin")

    def last(self):
        raise PermissionError


def log_of(agent):
    return agent.folder / "events.jsonl"


def use_reader(config_folder, name="Log"):
    override = f'[log]\nreader = "{__name__}:{name}"\n'
    (config_folder / "harnesses" / "practice.toml").write_text(override)


def spawn_with_logs(agent, *others):
    """A pane whose directory also has the logs at the paths `others`."""
    places = ":".join(map(str, (log_of(agent), *others)))
    pane = fm_deliver.spawn(agent.argv, env={FILES: places}, size=(80, 24))
    until(lambda: pane.read().composer == "empty", "the practice agent's composer")
    return pane


class Failing(Log):
    """`FAIL CAUSE` in a message fails its turn. With `ALWAYS`, every later turn fails too."""

    def events(self, record, around):
        if record["event"] != "turn_ended" or record["interrupted"]:
            return super().events(record, around)
        said = [each["text"] for each in around.earlier() if each["event"] == "message"]
        order = next((text for text in said if "ALWAYS" in text), said[0])
        if found := re.search(r"FAIL (\w+)", order):
            return [LogEvent(kind="failed", text="Refused", cause=found[1], time=record["time"])]
        return super().events(record, around)
