"""Why an agent was launched, as a task's record gives it."""

from fm_deliver.crew.home import Home
from fm_deliver.model.errors import InputError
from fm_deliver.model.reasons import Reason

TOOLING_GAP = "TOOLING_GAP"
_CODES = (
    *("NL_RULE_CLASSIFICATION", "CONTRACT_SCOPE_JUDGMENT", "MULTIPLE_PLAUSIBLE_ROOT_CAUSES"),
    *("NOVEL_DECOMPOSITION", "UNFAMILIAR_CODE", "SEMANTIC_REVIEW", "SYNTHESIS"),
    *("AMBIGUOUS_INTENT", TOOLING_GAP),
)


def reason_fields(home: Home, code: str | None, item: str | None) -> dict[str, str | None]:
    if code is not None and code not in _CODES:
        raise InputError(
            Reason.BAD_ARGUMENT, f"{code!r} is no reason code. Use one of: {', '.join(_CODES)}."
        )
    if (code == TOOLING_GAP) != (item is not None):
        raise InputError(
            Reason.BAD_ARGUMENT,
            f"Give --tooling-gap-item with --reason-code {TOOLING_GAP}, and only with it.",
        )
    if item is not None:
        _check_open(home, item)
    return {
        "reason_code": code,
        "reasoning_required": code and ("no" if code == TOOLING_GAP else "yes"),
        "tooling_gap_item": item,
    }


def _check_open(home: Home, item: str) -> None:
    path = home.root / "data" / "backlog.md"
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as backlog:
            is_open = any(
                line.startswith("- [ ] ") and line.split()[3:4] == [item] for line in backlog
            )
    except OSError as error:
        detail = f"Can't read {path}: {error.strerror}. It has to list {item!r} as open."
        raise InputError(Reason.BAD_FILE, detail) from error
    if not is_open:
        raise InputError(
            Reason.BAD_ARGUMENT, f"{item!r} is not an open item in {path}. Add it, or give its id."
        )
