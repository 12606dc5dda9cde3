"""Only a test that truly notices a guard's removal satisfies the tool."""

import pytest

from tools.remove_guards import GUARDS, ROOT, Edit, Guard, Problem, apply, check, copy_source

LOCK = next(guard for guard in GUARDS if guard.name == "lock")
LINE = "fcntl.flock(descriptor, kind | fcntl.LOCK_NB)"


def test_every_patch_applies(tmp_path):
    copy_source(ROOT, tmp_path)
    for edit in (edit for guard in GUARDS for edit in guard.edits):
        apply(edit, tmp_path)
        assert edit.new in (tmp_path / "core/fm_deliver" / edit.file).read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("no such line", "", "no longer applies"),
        (LINE, f"{LINE}  # harmless", "went unnoticed"),
        (LINE, "no_such_name", "unrelated reason"),
        ("import fcntl", "import no_such_module", "unrelated reason"),
    ],
)
def test_anything_but_a_failed_assertion_is_a_problem(old, new, complaint):
    with pytest.raises(Problem, match=complaint):
        check(Guard("lock", [Edit("places/locks.py", old, new)], LOCK.tests), ROOT)
