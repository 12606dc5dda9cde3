"""Brings the snapshot up to date, and keeps the stored files of a version that has none yet."""

import argparse
import json
import shutil
import sys
import tomllib

from fm_deliver.journal.schema import MIGRATIONS
from tests.conftest import private_home
from tests.promised import snapshot, stored, surface
from tests.promised.tour import toured


def record_snapshot(anew):
    today = {name: part() for name, part in surface.PARTS.items()}
    broken = [
        each
        for name in today
        if not anew and (snapshot.FOLDER / f"{name}.txt").exists()
        for each in snapshot.breaks(snapshot.read(name), today[name])
    ]
    if broken:
        sys.exit("\n".join(["Nothing was recorded, because promises are broken:", *broken]))
    for name, subjects in today.items():
        snapshot.write(name, subjects)


def keep_stored_files(anew):
    kept = stored.FOLDER / f"{surface.project()['version']}-format-{len(MIGRATIONS)}"
    if (kept / "contents.json").exists() and not anew:
        return
    if not kept.exists():
        newest = max(stored.FOLDER.iterdir())
        shutil.copytree(newest / "config", kept / "config")
    with toured() as tour:
        tour.leave_one_unconfirmed()
        stored.add_a_worker()
        (kept / "journal.sql").write_text(stored.dump_journal(tour), encoding="utf-8")
    stored.put_in_place(kept)
    contents = stored.contents()
    # Only what the file says: a default that it left out may be corrected later.
    written = tomllib.loads((kept / "config/harnesses/parrot.toml").read_text(encoding="utf-8"))
    contents["harness"] = stored.less_additions(contents["harness"], written)
    text = json.dumps(contents, indent=1, ensure_ascii=False)
    (kept / "contents.json").write_text(text + "\n", encoding="utf-8")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--anew", action="store_true", help="Forget what is not yet released.")
    anew = parser.parse_args().anew
    with private_home():
        record_snapshot(anew)
        keep_stored_files(anew)
