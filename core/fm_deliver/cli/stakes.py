"""Makes a command that writes to a pane say whether it did, however it ends."""

from collections.abc import Iterator
from contextlib import contextmanager

from fm_deliver.model.errors import BackendError, Error
from fm_deliver.model.reasons import Reason

_MAY_HAVE_PRESSED = "Keys may have been pressed: look with `fm-deliver peek` before you try again."


@contextmanager
def stated(
    untouched: str = "Nothing was pressed.", doubt: str = _MAY_HAVE_PRESSED
) -> Iterator[None]:
    """Print outside this block: an error in it that isn't `unconfirmed` has changed nothing."""
    try:
        yield
    except Error as error:
        if error.outcome == "unconfirmed":
            error.detail += f" {doubt}"
        elif "nothing was" not in error.detail.lower():
            error.detail += f" {untouched}"
        raise
    except KeyboardInterrupt:
        detail = f"Interrupted. {doubt}"
        raise BackendError(Reason.INTERRUPTED, detail, maybe_written=True) from None
