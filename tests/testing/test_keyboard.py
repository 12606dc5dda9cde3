import pytest

from fm_deliver.model.keys import key_bytes
from fm_deliver.testing.practice.keyboard import Keyboard


@pytest.mark.parametrize(
    "key", ["Enter", "Escape", "Tab", "Backspace", "Up", "End", "M-Enter", "C-c", "M-x", "é"]
)
def test_names_keys_as_the_core_does(key):
    assert Keyboard().feed(key_bytes(key)) == [("key", key)]


def test_a_paste_is_one_input_wherever_the_reads_divide_it():
    data = "a\x1b[200~日本\rb\x1b[201~\r".encode()
    # A read that ends at a lone escape byte is the Escape key.
    for cut in set(range(len(data))) - {2}:
        keyboard = Keyboard()
        inputs = keyboard.feed(data[:cut]) + keyboard.feed(data[cut:])
        assert inputs == [("key", "a"), ("paste", "日本\nb"), ("key", "Enter")]
