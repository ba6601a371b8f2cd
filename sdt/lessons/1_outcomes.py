# mypy: ignore-errors
"""Noise, signal and the four outcomes

Why percent correct misleads, and which two numbers to report instead. 15 minutes.
"""

import marimo

__generated_with = "0.26.1"
app = marimo.App(width="medium", app_title="Noise, signal and the four outcomes")

with app.setup:
    import marimo as mo
    import numpy as np

    import sdt
    from sdt.teaching import pictures
    from sdt.teaching.course import links
    from sdt.teaching.lab import Slider, lab, steps
    from sdt.teaching.questions import choice, exercise, prediction


@app.cell(hide_code=True)
def _():
    mo.md(r"""
    # 1. Noise, signal and the four outcomes

    A radar sends out a pulse and listens. If an aircraft is there, a faint echo comes back. But the
    receiver hisses whether or not anything is there, and now and then the hiss alone looks just like an
    echo. The operator has to answer yes or no all the same. **How should we judge whether she is good at
    it?**

    Call each look a *trial*. On a **noise** trial there is only hiss; on a **signal** trial there is an
    echo as well. Whatever the operator sees, she boils it down to one number, the **evidence**, and says
    yes when it exceeds her **threshold**. Two kinds of trial and two answers make four outcomes. A yes is a
    **hit** on a signal trial and a **false alarm** on a noise trial. A no is a **miss** on a signal trial
    and a **correct rejection** on a noise trial.
    """)
    return


@app.cell
def _():
    prediction_form, reveal_form = prediction(
        "An aircraft is there on 5% of trials. Ada watches closely: in the long run she reports 77% of "
        "the aircraft, and mistakes noise for one on 23% of the other trials. Ben is asleep, and so never "
        "says yes. Who gives more correct answers?",
        ["Ada", "Ben", "They do about equally well"],
        right="Ben",
        because="Ben is right on every noise trial, and those are 95% of all trials. "
        "In the long run, Ada is right on 77%.",
    )
    prediction_form
    return (reveal_form,)


@app.cell(hide_code=True)
def _():
    mo.md(r"""
    ## Try it

    Each dot below is one of 200 simulated trials. Signal trials tend to give more evidence, but the two
    heaps overlap. Move the threshold, and look for a place where both kinds of error vanish. Then make
    signals rare, and compare Ada (threshold 0.75) with Ben (threshold at the far right).
    """)
    return


@app.cell
def _():
    def show_trials(threshold, signal_trials):
        model = sdt.Gaussian(d_prime=1.5)
        # Fixed seeds keep the trials constant while the threshold moves.
        noise = model.draw(np.random.default_rng(1), 200 - signal_trials, signal=False)
        signal = model.draw(np.random.default_rng(2), signal_trials, signal=True)
        counts = pictures.count_outcomes(noise, signal, threshold)
        theory = model.one_threshold_roc(threshold=threshold)
        return (
            pictures.trial_dots(noise, signal, threshold, stacked=True),
            pictures.count_table(counts),
            f"**{counts.proportion_correct:.1%} correct.** "
            f"Yes on {counts.hits} of {counts.signal_trials} signal trials: hit rate "
            f"**{counts.hit_rate:.2f}**. Yes on {counts.false_alarms} of {counts.noise_trials} noise trials: "
            f"false-alarm rate **{counts.false_alarm_rate:.2f}**. In the long run, the two rates are "
            f"{theory.hit_rate:.2f} and {theory.false_alarm_rate:.2f}.",
        )

    lab(
        "Two hundred trials and a threshold",
        show_trials,
        threshold=Slider("Threshold", steps(-3.5, 5, 0.25), 0.75),
        signal_trials=Slider(
            "Trials with a signal", [10, 20, 40, 60, 80, 100], 100, lambda n: f"{n / 200:.0%}"
        ),
    )
    return


@app.cell
def _(reveal_form):
    reveal_form
    return


@app.cell(hide_code=True)
def _():
    mo.md(r"""
    ## Two numbers, not one

    No threshold gets rid of both errors. Lower it, and misses turn into hits, but correct rejections turn
    into false alarms. As long as the heaps overlap, the operator can only trade one error for the other.

    Percent correct hides that trade. It blends three things: how well the operator tells signal from noise,
    how willing she is to say yes, and how common signals happen to be. The cure is to score the two kinds
    of trial separately:

    $$H = \frac{\text{hits}}{\text{signal trials}}
    \qquad\qquad F = \frac{\text{false alarms}}{\text{noise trials}}$$

    These are the **hit rate** and the **false-alarm rate**. For a given threshold, neither depends on how
    common signals are. Together they give the other two rates, since misses make up $1 - H$ of the signal
    trials and correct rejections $1 - F$ of the noise trials. And they expose Ben at once: both of his are
    zero.

    ## Exercises
    """)
    return


@app.cell
def _():
    shift_counts = sdt.yes_no(hits=32, misses=8, false_alarms=24, correct_rejections=136)
    exercise(
        1,
        "In one shift an operator has 32 hits, 8 misses, 24 false alarms and 136 correct rejections. "
        "What is her false-alarm rate?",
        answer=shift_counts.false_alarm_rate,
        within=0.005,
        working="There were 24 + 136 = 160 noise trials, and she said yes on 24 of them.",
        hint="A false alarm can happen only on a noise trial. How many of those were there?",
        slips={
            24 / 200: "You divided by all the trials. Count only the noise trials.",
            24 / 56: "You divided by the yes answers. Divide by the noise trials.",
        },
    )
    return (shift_counts,)


@app.cell
def _(shift_counts):
    exercise(
        2,
        "What share of her answers in that shift was correct?",
        answer=shift_counts.proportion_correct,
        within=0.005,
        working="Hits and correct rejections make 32 + 136 = 168 of 200. "
        "Ben would have slept his way to 80%.",
        hint="Two of the four outcomes are correct answers.",
        slips={shift_counts.hit_rate: "That is her hit rate. Correct rejections are correct answers too."},
    )
    return


@app.cell
def _():
    choice(
        3,
        "An advertisement says that a smoke alarm “detects 99% of fires”. What do you most need to ask?",
        {
            "How often does it miss a fire?": "You know that already: 1% of the time.",
            "How common are fires?": "That matters to whether you buy one, but it says nothing about the "
            "alarm.",
            "How often does it sound when there is no fire?": "An alarm that never stops detects every fire. "
            "A hit rate means nothing without its false-alarm rate.",
        },
        right="How often does it sound when there is no fire?",
    )
    return


@app.cell
def _():
    mo.md(links(__file__))
    return


if __name__ == "__main__":
    app.run()
