"""The conformance kit fails a backend that has one flaw. Without it, each is the pty backend."""

from contextlib import suppress
from unittest.mock import patch

import pytest
from msgspec.structs import replace

from fm_deliver.plugin import BackendError, Capture, Reason
from fm_deliver.testing import BackendContract
from fm_deliver.testing.conformance.bench import Bench
from fm_deliver_pty.backend import Pty


class DropsAByte(Pty):
    def paste(self, address, text, seen):
        super().paste(address, text.removesuffix(";"), seen)


class DropsAByteOfALargePaste(Pty):
    def paste(self, address, text, seen):
        super().paste(address, text[:4095] + text[4096:], seen)


class PastesToTheFocusedPane(Pty):
    def paste(self, address, text, seen):
        focused = self.panes()[-1].address
        super().paste(focused, text, self.capture(focused))


class PressesInEveryPane(Pty):
    def press(self, address, keys, seen):
        for pane in self.panes():
            super().press(pane.address, keys, self.capture(pane.address))


class ShowsAMissingPaneAsBlank(Pty):
    def capture(self, address):
        with suppress(BackendError):
            return super().capture(address)
        return Capture(screen="")


class ClaimsACursor(Pty):
    def capture(self, address):
        return replace(super().capture(address), cursor=(0, 0))


class ClaimsStyles(Pty):
    def capture(self, address):
        capture = super().capture(address)
        return replace(capture, screen=capture.screen.replace("\x1b[", "\x1b[?"))


class DropsBlankRowsUnsaid(Pty):
    def capture(self, address):
        capture = super().capture(address)
        return replace(capture, screen=capture.screen.replace("\n\n", "\n"))


class TakesTheClosestName(Pty):
    def find(self, name):
        return self.panes()[-1].address


class HidesAFailedWrite(Pty):
    def paste(self, address, text, seen):
        with suppress(BackendError):
            super().paste(address, text, seen)


class QuotesTheText(Pty):
    def paste(self, address, text, seen):
        try:
            super().paste(address, text, seen)
        except BackendError:
            raise BackendError(Reason.NO_PANE, f"Could not paste {text}.") from None


class PressesSomeKeysFirst(Pty):
    def press(self, address, keys, seen):
        for key in keys:
            if key == "F9":
                raise BackendError(Reason.BAD_KEY, "There is no F9.")
            super().press(address, [key], seen)


class Contract(BackendContract):
    patience = 3


MISSING = Contract.test_a_missing_pane_is_no_pane_and_takes_nothing
CAUGHT_BY = {
    DropsAByte: (Contract.test_a_paste_arrives_unchanged_in_brackets,),
    DropsAByteOfALargePaste: (Contract.test_a_large_paste_arrives_as_one_or_not_at_all,),
    PastesToTheFocusedPane: (Contract.test_a_write_reaches_the_named_pane_alone,),
    PressesInEveryPane: (Contract.test_a_write_reaches_the_named_pane_alone,),
    ShowsAMissingPaneAsBlank: (MISSING,),
    ClaimsACursor: (Contract.test_a_claimed_cursor_is_true, "end", (3, 1), True),
    ClaimsStyles: (Contract.test_claimed_styles_are_true,),
    DropsBlankRowsUnsaid: (Contract.test_rows_keep_their_text_and_place,),
    TakesTheClosestName: (Contract.test_a_name_that_fits_no_pane_is_no_pane,),
    HidesAFailedWrite: (MISSING,),
    QuotesTheText: (MISSING,),
    PressesSomeKeysFirst: (Contract.test_a_key_is_pressed_or_refused_before_any_other,),
}


class SlowToOpen(Bench):
    """Only the wait that is meant to be in vain is short."""

    def probe(self, *args, **options):
        with patch.object(self._fixtures, "patience", 60):
            return super().probe(*args, **options)


def run(contract, backend, folder, test, *arguments):
    bench = SlowToOpen(contract, backend, folder)
    try:
        test(contract, bench, *arguments)
    finally:
        bench.close_all()


@pytest.mark.parametrize("broken", CAUGHT_BY, ids=lambda broken: broken.__name__)
def test_the_kit_catches(broken, tmp_path):
    run(BackendContract(), Pty(), tmp_path, *CAUGHT_BY[broken])
    with pytest.raises(AssertionError) as caught:
        run(Contract(), broken(), tmp_path, *CAUGHT_BY[broken])
    assert "a new pane" not in str(caught.value), "It failed before it met the flaw."
