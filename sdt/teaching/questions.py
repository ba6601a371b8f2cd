"""Predictions, and exercises that check their answers."""

from collections.abc import Mapping
from hashlib import sha256

from sdt.errors import InputError
from sdt.teaching.answers import Problem, parse_number
from sdt.teaching.markup import get_macros, render_prose
from sdt.teaching.widget import FormWidget, Reply, Request


def _get_choice_index(request: Request) -> int:
    if "choice" not in request:
        raise InputError("choose one of the answers first.")
    return int(request["choice"])


def _validate_right_option(right: str, options: list[str]) -> None:
    if right not in options:
        raise InputError(f"right={right!r} is not one of the options")


def _compute_state_key(*definition: object) -> str:
    """Hash a question's definition, so that stored feedback is dropped when its author edits it."""
    return sha256(repr(definition).encode()).hexdigest()[:12]


def prediction(
    question: str, options: list[str], *, right: str | None, because: str
) -> tuple[FormWidget, FormWidget]:
    """Return two forms: one takes the prediction, and the other reveals the answer, which makes it final.

    `right` is None where the answer differs from student to student.
    """
    if right is not None:
        _validate_right_option(right, options)

    def store_prediction(request: Request) -> Reply:
        if request["state"].get("is_revealed"):
            raise InputError("the answer has been revealed, so this prediction is final.")
        return Reply("Noted. Now put it to the test below.", state={"choice": _get_choice_index(request)})

    def reveal_answer(request: Request) -> Reply:
        state = request["state"]
        if "choice" not in state:
            return Reply("Make your prediction first, in the box above. A wrong guess costs nothing.")
        predicted = options[state["choice"]]
        verdict = "**You were right.**" if predicted == right else f"**The answer is “{right}”.**"
        feedback = render_prose(f"You predicted “{predicted}”. {verdict if right else ''} {because}")
        return Reply(feedback, state={**state, "is_revealed": True})

    macros, key = get_macros("forms"), _compute_state_key(question, options, right)
    controls, button = (
        macros.render_options("Predict", question, options, "Commit to it"),
        macros.render_reveal_button(),
    )
    return (
        FormWidget("question prediction", "Prediction", store_prediction, controls=controls, state_key=key),
        FormWidget("question", "Your prediction", reveal_answer, controls=button, state_key=key),
    )


def choice(number: int, question: str, options: Mapping[str, str], *, right: str) -> FormWidget:
    """Return a multiple-choice exercise. `options` maps each option to its feedback."""
    labels = list(options)
    _validate_right_option(right, labels)

    def check_answer(request: Request) -> Reply:
        label = labels[_get_choice_index(request)]
        return Reply(render_prose(f"**{'Right' if label == right else 'Not quite'}.** {options[label]}"))

    name, key = f"Exercise {number}", _compute_state_key(question, labels, right)
    controls = get_macros("forms").render_options(name, question, labels, "Check")
    return FormWidget("question", name, check_answer, controls=controls, state_key=key)


def exercise(
    number: int,
    question: str,
    *,
    answer: float,
    within: float,
    working: str,
    hint: str,
    slips: Mapping[float, str] | None = None,
) -> FormWidget:
    """Return a numeric exercise with tolerance `within` and worked solution `working`.

    A wrong answer gets its feedback from `slips`, or else `hint`.
    """
    problem, macros = Problem(question, answer, within, working, hint, slips or {}), get_macros("forms")

    def check_answer(request: Request) -> Reply:
        value = parse_number(request["answer"])
        if problem.is_correct(value):
            return Reply(render_prose(f"**Right.** {working}"))
        return Reply(macros.render_incorrect_feedback(problem.get_advice(value), problem))

    controls, key = (
        macros.render_numeric_question(number, question),
        _compute_state_key(question, answer, within),
    )
    return FormWidget("question", f"Exercise {number}", check_answer, controls=controls, state_key=key)
