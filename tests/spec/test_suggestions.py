import pytest

from benchmaker.errors import suggestion
from benchmaker.registry import CHECKS


@pytest.mark.parametrize(
    ("typed", "known"),
    [
        ("excludes_phrases", "includes_phrases"),
        ("not_includes_any", "includes_any"),
        ("required_chars", "forbidden_chars"),
        ("min_words", "max_words"),
        ("max_hits", "min_hits"),
        ("case_insensitive", "case_sensitive"),
        ("unsorted_order", "sorted_order"),
        ("without_skill", "with_skill"),
        ("with_skill", "without_skill"),
        ("no-skill", "skill"),
        ("output_tokens", "input_tokens"),
    ],
)
def test_an_opposite_is_never_what_was_meant(typed, known):
    assert suggestion(typed, [known]) == f"choose from {known}"


@pytest.mark.parametrize(
    ("typed", "meant"),
    [("withot_skill", "without_skill"), ("wth_skill", "with_skill"), ("max_word", "max_words")],
)
def test_a_slip_is_still_mended(typed, meant):
    known = ["with_skill", "without_skill", "max_words", "min_words"]
    assert suggestion(typed, known) == f"did you mean `{meant}`?"


def test_the_opposite_of_a_check_is_that_check_negated():
    assert suggestion("excludes_phrases", CHECKS, negated_by="negate: true") == (
        "for the opposite of `includes_phrases`, give that check `negate: true`."
    )


@pytest.mark.parametrize("typed", ["contains", "icontains", "not_contains"])
def test_a_name_that_only_shares_letters_with_a_check_gets_the_list_of_checks(typed):
    said = suggestion(typed, CHECKS, negated_by="negate: true")
    assert said == f"choose from {', '.join(sorted(CHECKS))}"
