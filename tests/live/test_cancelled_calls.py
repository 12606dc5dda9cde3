"""What a cancelled coroutine leaves in a real agent, judged by what the model received."""

import asyncio
import json

import pytest

from fm_deliver import aio
from fm_deliver.places.endpoint import Endpoint
from fm_deliver.places.waiting import is_called_off
from tests.control.test_aio import cancelled
from tests.live.asking import ASKING_TOOLS, asking, question
from tests.live.lab import Lab
from tests.live.test_answers import SECONDS, begin, dialog_for
from tests.support.waiting import until


def cancel_after_its_paste(coroutine):
    paste, pasted = Endpoint.paste, []

    def paste_and_linger(*arguments):
        pasted.append(paste(*arguments))
        until(is_called_off, "the cancel")

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Endpoint, "paste", paste_and_linger)
        asyncio.run(cancelled(coroutine, lambda: pasted))


@pytest.mark.soak
@pytest.mark.parametrize("name", ASKING_TOOLS)
def test_a_message_and_an_answer_in_words_are_taken_back(name):
    with Lab(name, size=(100, 30)) as lab, lab.home.as_user():
        pane = aio.Pane(begin(lab))
        cancel_after_its_paste(pane.ask("cerise, withdrawn", wait=SECONDS))
        assert lab.read().composer == "empty"
        if name == "codex":
            lab.keys("BTab")
            lab.wait_for("Plan mode")
        dialog_for(lab, asking(lab, question(lab, "Which colour?", "ochre", "mauve")))
        cancel_after_its_paste(pane.answer(text="cerise é", timeout=SECONDS))
        assert "ceris" not in pane.sync.peek()
        assert lab.read().dialog
        assert not any("cerise" in json.dumps(each.body) for each in lab.model.requests)
