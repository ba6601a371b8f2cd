# mypy: ignore-errors
"""When the model is wrong

What unequal variance, lapses and a wandering criterion do, and which of them the slope check catches. 25
minutes.
"""

import marimo

__generated_with = "0.26.1"
app = marimo.App(width="medium", app_title="When the model is wrong")

with app.setup:
    import marimo as mo

    import sdt
    from sdt.teaching import pictures
    from sdt.teaching.chart import Axis, Chart
    from sdt.teaching.course import links
    from sdt.teaching.lab import Slider, lab, steps
    from sdt.teaching.questions import choice, exercise, prediction


@app.cell(hide_code=True)
def _():
    mo.md(r"""
    # 6. When the model is wrong

    Our model has assumed a good deal: two normal curves of equal width, and an observer who never blinks
    and holds her threshold perfectly still. **What goes wrong when these assumptions fail, and would we
    notice?**

    ## Unequal variance

    Real echoes differ in strength, so signal trials often vary more than noise trials do. Let the signal
    curve be **σ** (sigma) times as wide as the noise curve. The formula $d' = z(H) - z(F)$ will still give
    a number. The question is whether that number still measures sensitivity alone.
    """)
    return


@app.cell
def _():
    def show_unequal_variance(sigma, threshold):
        model = sdt.Gaussian(d_prime=1.5, sigma=sigma)
        point = model.one_threshold_roc(threshold=threshold)
        curve = model.one_threshold_roc(false_alarm_rate=pictures.CURVE_RATES)
        apparent = sdt.operating_point(hit_rate=point.hit_rate, false_alarm_rate=point.false_alarm_rate)
        assumed = sdt.Gaussian(d_prime=apparent.d_prime).one_threshold_roc(
            false_alarm_rate=pictures.CURVE_RATES
        )
        roc = pictures.roc_chart("The true ROC, and the one that equal variance would suggest")
        roc.line(curve.false_alarm_rate, curve.hit_rate, "theory", "True ROC")
        roc.line(assumed.false_alarm_rate, assumed.hit_rate, "measured", "ROC that d′ implies", dashed=True)
        return (
            pictures.distributions(model, threshold, width=600),
            roc.dots(point.false_alarm_rate, point.hit_rate, "criterion"),
            f"The hit rate is {point.hit_rate:.3f} and the false-alarm rate is {point.false_alarm_rate:.3f}, "
            f"so the formula gives **d′ = {apparent.d_prime:.2f}**. "
            "Move the threshold, and see whether that holds still.",
        )

    lab(
        "Unequal variance",
        show_unequal_variance,
        sigma=Slider("Width of the signal curve, σ", steps(1, 2.5, 0.1), 1.6),
        threshold=Slider("Threshold", steps(-1, 3, 0.1), 0.8),
    )
    return


@app.cell(hide_code=True)
def _():
    mo.md(r"""
    Unless σ is 1, merely growing cautious seems to sharpen the observer's eyes. One pair of rates cannot
    reveal this, since some equal-variance curve passes through any point. You need several points on the
    ROC.

    ## The slope check

    With several points we can test the theory itself. Tell an observer to use some β, measure the slope of
    her ROC there from her answers alone, and compare. The check ends in one of three verdicts:

    - **consistent**: every slope agrees with its β, and is measured to within 10%;
    - **inconsistent**: some slope is too far from its β for chance to explain;
    - **undetermined**: neither, because there are too few trials to say.

    We can give the observer three faults. With **bias**, she multiplies every β by the same factor. With
    **criterion noise**, her threshold wanders from trial to trial. With **lapses**, she sometimes looks
    away and answers by tossing a coin. We can also widen the signal curve without telling her.
    """)
    return


@app.cell
def _():
    prediction_form, reveal_form = prediction(
        "One of the three faults slips past the slope check, however many trials you run. Which?",
        ["Bias", "Criterion noise", "Lapses"],
        right="Lapses",
        because="Lapses shrink the rise and the run by the same factor, so the slope is unchanged. They show "
        "instead as points that fall below the ideal ROC.",
    )
    prediction_form
    return (reveal_form,)


@app.cell(hide_code=True)
def _():
    mo.md(r"""
    ## Try it

    Each move of a slider runs a new experiment at five values of β. The observer starts out ideal. Give her
    one fault at a time, and watch both pictures. Then keep a fault, and cut the number of trials.
    """)
    return


@app.cell
def _():
    def show_check(beta_factor, criterion_noise, lapse_rate, sigma, trials):
        faults = {"beta_factor": beta_factor, "criterion_noise": criterion_noise, "lapse_rate": lapse_rate}
        result = sdt.run(
            {
                "seed": 1,
                "trials": trials,
                "betas": [0.25, 0.5, 1, 2, 4],
                "model": {"kind": "gaussian", "d_prime": 1.5, "sigma": sigma},
                "observer": faults | {"belief": {"sigma": 1}},
            }
        )
        points = result.points
        measured = [point for point in points if point["slope"]]
        rejected = [point for point in points if point["verdict"] == "inconsistent"]
        off_curve = [point for point in points if point["on_curve"] is False]

        def get_column(rows, key):
            return [row[key] for row in rows]

        roc = pictures.roc_chart("The measured points and the ideal ROC", result.models[0], "Ideal ROC")
        rate_keys = ("false_alarm_rate", "hit_rate")
        pictures.add_measured(roc, *(get_column(points, key) for key in rate_keys), "Measured")
        if off_curve:
            rates = (get_column(off_curve, key) for key in rate_keys)
            roc.dots(*rates, "signal", "Off the ROC", radius=9, hollow=True)

        slopes = get_column(measured, "slope")
        low, high = min([0.08, *slopes]) / 2, max([10, *slopes]) * 2
        chart = Chart(
            "The measured slope against β",
            Axis("The β that she is told to use", 0.15, 7, [0.25, 0.5, 1, 2, 4], log=True),
            Axis("Measured slope", low, high, [0.1, 0.25, 0.5, 1, 2, 4, 10], log=True),
            width=520,
        ).line([0.1, 10], [0.1, 10], "criterion", "Slope = β")
        pictures.add_measured(
            chart,
            get_column(measured, "beta"),
            slopes,
            "Measured, with 95% interval",
            y_intervals=get_column(measured, "slope_interval"),
        )
        # A β without a slope estimate is marked just above the horizontal axis.
        for point in points:
            if not point["slope"]:
                chart.note(point["beta"], 1.4 * low, "?")
        if rejected:
            heights = [point["slope"] or 1.4 * low for point in rejected]
            chart.dots(get_column(rejected, "beta"), heights, "signal", "Rejected", radius=9, hollow=True)

        sentence = (
            f"The verdict is **{result.verdict}**. Of the 5 values of β, the check rejects {len(rejected)}"
        )
        if result.verdict == "inconsistent" and not rejected:
            sentence += " singly, but the five together stray too far from slope = β"
        if len(measured) < 5:
            sentence += f". Too few trials to measure a slope (marked ?): {5 - len(measured)}"
        if not all(point["slope"] for point in rejected):
            sentence += ". Lopsided counts can reject a β even so"
        return roc, chart, f"{sentence}. Points clearly off the ideal ROC: **{len(off_curve)}**."

    lab(
        "The slope check",
        show_check,
        beta_factor=Slider("Bias", [0.5, 0.7, 0.9, 1, 1.1, 1.5, 2], 1, "× {:g}"),
        criterion_noise=Slider("Criterion noise", steps(0, 1.5, 0.25), 0),
        lapse_rate=Slider("Lapses", steps(0, 0.3, 0.05), 0, "{:.0%}"),
        sigma=Slider("Signal's width, σ", steps(1, 2, 0.2), 1),
        trials=Slider("Trials", [200, 2000, 20_000, 200_000], 200_000, "{:,}"),
    )
    return


@app.cell
def _(reveal_form):
    reveal_form
    return


@app.cell(hide_code=True)
def _():
    mo.md(r"""
    ## Each fault leaves its own mark

    | Fault | Points on the ideal ROC? | Slope equal to β? |
    |:--|:--|:--|
    | Bias | Yes, but in the wrong places | No: all are off by one factor |
    | Criterion noise | No | No: slopes are drawn toward 1 |
    | Lapses | No | Yes |
    | Unequal variance, unknown to her | Nearly, except at low β | No |

    So passing one test does not make a model true, and “undetermined” is not a pass: with few enough
    trials, nothing is ever caught. Nor is a single failure proof. The check wrongly rejects an ideal
    observer in up to one experiment in twenty.

    ## Exercises
    """)
    return


@app.cell
def _():
    cautious_point = sdt.Gaussian(d_prime=1.5, sigma=2).one_threshold_roc(threshold=2.5)
    exercise(
        1,
        "The peaks are 1.5 apart, σ is 2, and a cautious observer has her threshold at 2.5. "
        "What d′ does the usual formula report?",
        answer=sdt.operating_point(
            hit_rate=cautious_point.hit_rate, false_alarm_rate=cautious_point.false_alarm_rate
        ).d_prime,
        within=0.02,
        working="z(F) = −2.5 and z(H) = (1.5 − 2.5) ÷ 2 = −0.5. "
        "At a threshold of 0 she would score only 0.75.",
        hint="Set the two sliders of the first picture.",
        slips={1.5: "That is the true distance between the peaks. The formula assumes that σ is 1."},
    )
    return


@app.cell
def _():
    exercise(
        2,
        "An observer lapses on 20% of trials, and then tosses a fair coin. What is the highest hit rate that "
        "she can reach, however strong the signal?",
        answer=0.9,
        within=0.005,
        working="She catches all of the 80% that she attends to, and half of the other 20%.",
        hint="Count the trials that she attends to, and then the others.",
        slips={0.8: "The coin sometimes says yes too."},
    )
    return


@app.cell
def _():
    choice(
        3,
        "In an experiment of 2,000 trials, every slope's interval contains its β, and the verdict is "
        "“undetermined”. What may you conclude?",
        {
            "The observer is ideal": "Set the trials to 2,000 and the bias to × 1.1, and look at the "
            "intervals.",
            "The observer is not ideal": "Nothing was rejected, so there is no evidence of a fault.",
            "Very little": "Intervals that wide would contain β for many faulty observers too. "
            "Run more trials.",
        },
        right="Very little",
    )
    return


@app.cell
def _():
    mo.md(links(__file__))
    return


if __name__ == "__main__":
    app.run()
