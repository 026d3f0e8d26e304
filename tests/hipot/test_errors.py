"""Questions about the input are gathered into one error, and keep their remedies."""

import copy

import pytest

from hipot.errors import InputError, OpenQuestionsError, Remedy, ask, questions_together


def test_questions_are_kept_until_the_outermost_block_ends():
    def read_on():
        with questions_together():
            with questions_together():
                ask(InputError("First?"))
            ask(InputError("First?"))
            raise InputError("Fatal.")

    with pytest.raises(OpenQuestionsError) as refusal:
        read_on()
    assert [question.problem for question in refusal.value.questions] == ["First?", "Fatal."]
    with pytest.raises(InputError, match=r"^Alone\?$"):
        ask(InputError("Alone?"))


def test_each_question_keeps_its_remedy_until_it_is_shown():
    @questions_together()
    def read():
        ask(InputError("Which day?", Remedy("Give an option.", "Edit the file.")))
        ask(InputError("No remedy."))

    with pytest.raises(OpenQuestionsError) as refusal:
        read()
    error = copy.deepcopy(refusal.value)
    assert [question.problem for question in error.questions] == ["Which day?", "No remedy."]
    assert str(error).splitlines()[1:] == ["1. Which day? Give an option.", "2. No remedy."]
    assert str(error.without_options()).splitlines()[1] == "1. Which day? Edit the file."
