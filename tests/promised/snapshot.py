"""The snapshot's format, `subject: fact; fact`, and what counts as breaking it.

A fact may be gained and never lost. One that starts with `needs` is a demand on the caller, so it
may be lost and never gained.
"""

from pathlib import Path

FOLDER = Path(__file__).parent / "snapshot"


def read(part):
    lines = (FOLDER / f"{part}.txt").read_text(encoding="utf-8").splitlines()
    split = (line.partition(": ") for line in lines)
    return {subject: facts.split("; ") if facts else [] for subject, _, facts in split}


def write(part, subjects):
    lines = (f"{name}: {'; '.join(facts)}" if facts else name for name, facts in subjects.items())
    FOLDER.mkdir(exist_ok=True)
    (FOLDER / f"{part}.txt").write_text("\n".join(lines) + "\n", encoding="utf-8")


def breaks(promised, today):
    found = []
    for subject, facts in promised.items():
        if subject not in today:
            found.append(f"{subject} is gone")
            continue
        lost = [fact for fact in facts if fact not in today[subject] and not _is_demand(fact)]
        gained = [fact for fact in today[subject] if fact not in facts and _is_demand(fact)]
        found += [f"{subject} has lost `{fact}`" for fact in lost]
        found += [f"{subject} now {fact}" for fact in gained]
    return found


def _is_demand(fact):
    return fact.startswith("needs ")
