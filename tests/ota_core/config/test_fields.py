"""Text means the same under every Python, and no message repeats a long value."""

import pytest
from pydantic import TypeAdapter, ValidationError

from ota_core import InvalidInput
from ota_core.config.fields import check_label, check_name, check_text, first_problem
from ota_core.crypto.algorithms import algorithm_named
from ota_core.errors import status_and_message

LONG = "x" * 2**20


@pytest.mark.parametrize(
    "label",
    [
        "\U0001fae8",  # an emoji of Unicode 15, which Python 3.11 lacks
        "\U0001fae9",  # and one of 16
        "\U00050000",  # unassigned
        "a\U0001e08f\u0316",  # marks that Python 3.12 would reorder
        "\U000105d2\u0307",  # a pair that Python 3.14 would compose
    ],
)
def test_a_label_is_kept_whichever_unicode_python_knows(label):
    assert check_label(label) == label


@pytest.mark.parametrize("character", "\x7f\xa0\u202e\ud800\ufdd0\uffff\U0001fffe\U00013439")
def test_what_cannot_be_printed_is_refused(character):
    with pytest.raises(InvalidInput, match="cannot be printed"):
        check_label(f"a{character}")


def test_a_label_is_measured_in_normal_form():
    assert check_label("u\u0308" * 32) == "\xfc" * 32
    with pytest.raises(InvalidInput, match="longer than 64 bytes"):
        check_label("u\u0308" * 32 + "a")


@pytest.mark.parametrize("check", [check_name, check_label, check_text, algorithm_named])
def test_a_long_value_is_quoted_by_its_ends(check):
    with pytest.raises(InvalidInput, match=r"'first.*\.\.\..*last") as caught:
        check(f"first{LONG}\0last")
    assert len(str(caught.value)) < 600


def test_so_is_a_long_key_and_any_other_message():
    with pytest.raises(ValidationError) as caught:
        TypeAdapter(dict[str, int]).validate_python({LONG: "y"})
    assert len(first_problem(caught.value)) < 300
    _, message = status_and_message(InvalidInput(f"there is no {LONG} here"))
    assert (message[:12], message[-5:], len(message)) == ("there is no ", " here", 4003)
