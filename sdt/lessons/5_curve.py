# mypy: ignore-errors
"""From trials to a curve

How to build an ROC from data, what its area means, and how far to trust it. 25 minutes.
"""

import marimo

__generated_with = "0.26.1"
app = marimo.App(width="medium", app_title="From trials to a curve")

with app.setup:
    import marimo as mo
    import numpy as np

    import sdt
    from sdt.teaching import pictures
    from sdt.teaching.chart import Axis, Chart
    from sdt.teaching.course import links
    from sdt.teaching.lab import Slider, lab, steps
    from sdt.teaching.questions import choice, exercise, prediction


@app.cell(hide_code=True)
def _():
    mo.md(r"""
    # 5. From trials to a curve

    So far we have known the two distributions. In real life we have only a list of trials, each with its
    evidence and, afterwards, the truth. **How do we get an ROC from that, and how far can we trust it?**

    The recipe needs no model. Start with a threshold so high that every answer is no, and lower it past one
    trial at a time. Each signal trial that it passes is a new hit, and the ROC steps up. Each noise trial
    is a new false alarm, and the ROC steps to the right.
    """)
    return


@app.cell
def _():
    prediction_form, reveal_form = prediction(
        "The area under an observer's ROC is 0.80. You show her one noise trial and one signal trial, and "
        "ask which held the signal. How often is she right?",
        ["64% of the time", "80% of the time", "90% of the time", "It depends on her criterion"],
        right="80% of the time",
        because="The area is the share of pairs in which the signal trial gives more evidence. She just "
        "picks the larger, and needs no criterion.",
    )
    prediction_form
    return (reveal_form,)


@app.cell(hide_code=True)
def _():
    mo.md(r"""
    ## Try it

    Here are ten trials of each kind. Move the threshold left one step at a time, and before each step say
    which way the curve will go. At the end, count the shaded squares.
    """)
    return


@app.cell
def _():
    def show_sweep(passed_count):
        # With this seed, no dot hides another.
        model, rng = sdt.Gaussian(d_prime=1.2), np.random.default_rng(1853)
        noise, signal = model.draw(rng, 10, signal=False), model.draw(rng, 10, signal=True)
        curve = sdt.empirical_roc([0] * 10 + [1] * 10, [*noise, *signal])
        # Each threshold is drawn between two neighbouring trials.
        edges = [curve.threshold[1] + 1, *curve.threshold[1:], curve.threshold[-1] - 1]
        threshold = np.mean(edges[passed_count : passed_count + 2])
        x, y = curve.false_alarm_rate[: passed_count + 1], curve.hit_rate[: passed_count + 1]
        roc = pictures.roc_chart(f"The ROC after {passed_count} of 20 steps").area(
            x, y, "measured", opacity=0.2
        )
        for rate in steps(0.1, 1, 0.1):
            roc.line([0, 1], rate, "guide", width=0.3).line(rate, [0, 1], "guide", width=0.3)
        roc.line(x, y, "measured", "The ROC so far", width=3).dots(x[-1], y[-1], "criterion")
        if passed_count == 0:
            step = "Every answer is no."
        else:
            step = (
                "A signal trial: one step up." if y[-1] > y[-2] else "A noise trial: one step to the right."
            )
        end = (
            f" The area is **{curve.auc:.2f}**: {100 * curve.auc:.0f} of the 100 squares."
            if passed_count == 20
            else ""
        )
        return (
            pictures.trial_dots(noise, signal, threshold, stacked=False),
            roc,
            f"{step} Hits: **{curve.hits[passed_count]}** of 10. False alarms: "
            f"**{curve.false_alarms[passed_count]}** of 10.{end}",
        )

    lab(
        "The threshold sweep",
        show_sweep,
        passed_count=Slider("Trials above the threshold", range(20, -1, -1), 0),
    )
    return


@app.cell(hide_code=True)
def _():
    mo.md(r"""
    ## What the area means

    Each column of that grid belongs to one noise trial, and each row to one signal trial, so each square is
    a *pair*. A square is shaded when the curve climbed its row before crossing its column, that is, when
    the signal trial gave more evidence than the noise trial. So **the area under the ROC is the share of
    pairs that are in the right order**. It is 0.5 for guessing and 1 for perfection.

    That suggests an experiment. Show one trial of each kind, and ask which held the signal. This is
    **two-alternative forced choice**, or 2AFC. Below, a simulated observer does it 10,000 times, always
    picking the trial with more evidence.
    """)
    return


@app.cell
def _():
    def show_forced_choice(d_prime):
        model = sdt.Gaussian(d_prime=d_prime)
        experiment = {
            "seed": 5,
            "trials": 10_000,
            "model": model.model_dump(),
            "design": {"kind": "forced_choice"},
        }
        (measures,) = sdt.run(experiment).measures
        correct, (low, high) = measures["proportion_correct"], measures["proportion_correct_interval"]
        curve = model.roc(false_alarm_rate=pictures.CURVE_RATES)
        roc = pictures.roc_chart("The area under the ROC", model)
        d_primes = steps(0, 4, 0.1)
        comparison = Chart(
            "The area and the share of correct choices, against d′",
            Axis("Sensitivity, d′", 0, 4, range(5)),
            Axis("Area, or share correct", 0.45, 1, steps(0.5, 1, 0.1)),
            width=520,
        )
        comparison.line(d_primes, sdt.auc_from_d_prime(d_primes), "theory", "Area under the ROC")
        return (
            roc.area(curve.false_alarm_rate, curve.hit_rate, "guide", "Area", opacity=0.25),
            comparison.dots(d_prime, correct, "measured", "Correct choices, simulated"),
            f"The area under the yes/no ROC is **{model.auc():.3f}**. In forced choice, the observer was "
            f"right on **{correct:.3f}** of the trials (95% interval: {low:.3f} to {high:.3f}).",
        )

    lab(
        "Forced choice and the area",
        show_forced_choice,
        d_prime=Slider("Sensitivity, d′", steps(0, 4, 0.1), 2),
    )
    return


@app.cell
def _(reveal_form):
    reveal_form
    return


@app.cell(hide_code=True)
def _():
    mo.md(r"""
    ## Sampling error

    Run an experiment again, and you get another staircase. Below, twenty laboratories each test the same
    observer, whose d′ is 1.2. Each reports an area with a **95% interval**, a range built to hold the true
    value in 95% of experiments. See how widely they disagree, and how many trials it takes to bring them
    together.
    """)
    return


@app.cell
def _():
    def show_laboratories(trials):
        model, rng = sdt.Gaussian(d_prime=1.2), np.random.default_rng(trials)
        roc = pictures.roc_chart("Twenty measured ROCs around the true one")
        areas = Chart(
            "Twenty measured areas with their intervals",
            Axis("Laboratory", 0, 21, [1, 5, 10, 15, 20]),
            Axis("Area", 0.3, 1, steps(0.3, 1, 0.1)),
            width=600,
        )
        curves = []
        for _ in range(20):
            evidence = np.r_[model.draw(rng, trials, signal=False), model.draw(rng, trials, signal=True)]
            curves.append(curve := sdt.empirical_roc(np.repeat([0, 1], trials), evidence))
            subsample = slice(None, None, max(trials // 40, 1))
            roc.line(
                curve.false_alarm_rate[subsample],
                curve.hit_rate[subsample],
                "measured",
                "Measured",
                width=0.6,
            )
        aucs, intervals = [curve.auc for curve in curves], [curve.auc_interval for curve in curves]
        areas.level(model.auc(), "theory", "True area")
        return (
            pictures.add_curve(roc, model, "theory", "True ROC"),
            pictures.add_measured(
                areas, range(1, 21), aucs, "Measured, with 95% interval", y_intervals=intervals
            ),
            f"The true area is {model.auc():.3f}. The measured areas run from **{min(aucs):.3f}** to "
            f"**{max(aucs):.3f}**, and a typical interval is **{np.median(np.diff(intervals)):.3f}** wide.",
        )

    lab(
        "Twenty laboratories",
        show_laboratories,
        trials=Slider("Trials of each kind", [10, 20, 40, 80, 160, 320, 640, 1280], 20, "{:,}"),
    )
    return


@app.cell(hide_code=True)
def _():
    mo.md(r"""
    The error shrinks as the square root of the number of trials, so each halving of it costs four times the
    work. A small study can make an ordinary observer look superb, and a bump in its ROC usually means
    nothing.

    ## Exercises
    """)
    return


@app.cell
def _():
    exercise(
        1,
        "Three signal trials give evidence of 9, 6 and 4. Four noise trials give 7, 5, 2 and 1. "
        "What is the area under their ROC?",
        answer=sdt.auc([1, 1, 1, 0, 0, 0, 0], [9, 6, 4, 7, 5, 2, 1]),
        within=0.006,
        working="The 9 beats all four noise trials, the 6 beats three and the 4 beats two: "
        "9 of the 12 pairs.",
        hint="There are 3 × 4 pairs. In how many does the signal trial give more evidence?",
    )
    return


@app.cell
def _():
    exercise(
        2,
        "An observer is right on 76% of her 2AFC trials. What is her d′?",
        answer=sdt.d_prime_from_proportion_correct(0.76),
        within=0.06,
        working="The area under her ROC must be 0.76, and this d′ gives that area.",
        hint="On the forced-choice slider, find the d′ whose area is 0.76.",
    )
    return


@app.cell
def _():
    choice(
        3,
        "With 100 trials, your interval for the area is 0.18 wide. About how many would make it 0.06 wide?",
        {
            "300": "Three times the trials narrow it only by √3, which is about 1.7.",
            "900": "A third of the width takes 3² = 9 times the trials.",
            "2,700": "That is more than you need. The width falls as the square root of the trials.",
        },
        right="900",
    )
    return


@app.cell
def _():
    mo.md(links(__file__))
    return


if __name__ == "__main__":
    app.run()
