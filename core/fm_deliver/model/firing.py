"""How a `when` ended."""

from fm_deliver.model.result import Result


class Firing(Result, frozen=True, kw_only=True):
    """`target` is empty if the condition was a command's success."""

    id: str
    fired: bool = False
    """The action was started, or may have been."""
    status: int | None = None
    """The action's exit status, if its end was seen. A negative one is the signal that ended it."""
    replayed: bool = False
    """This is how an earlier run with the same id ended; nothing was run now."""
