# mypy: ignore-errors
"""The likelihood ratio

What β is, and why it equals the slope of the ROC. 20 minutes.
"""

import marimo

__generated_with = "0.26.1"
app = marimo.App(width="medium", app_title="The likelihood ratio")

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
    # 3. The likelihood ratio

    The needle of a receiver stands at 1.2. Taken alone, the number means nothing: another receiver would
    have another scale. **How strongly does a reading speak for a signal?**

    Ask how often each kind of trial gives that very reading. The answers are the heights of the two curves
    there, and their ratio is the **likelihood ratio**, Λ (lambda):

    $$\Lambda(x) = \frac{\text{height of the signal curve at } x}{\text{height of the noise curve at } x}$$

    A ratio of 3 means that signal trials give this reading three times as often as noise trials do. An
    observer can now state her rule with no mention of needles: *say yes when Λ exceeds some number*. That
    number is **β** (beta). Her threshold is simply the place where Λ = β.
    """)
    return


@app.cell
def _():
    prediction_form, reveal_form = prediction(
        "An observer raises β from 1 to 4, and so demands stronger evidence. At her new point, the ROC is…",
        ["steeper than before", "flatter than before", "as steep as before"],
        right="steeper than before",
        because="She moves toward the lower left, where the curve climbs fast. "
        "It is exactly four times as steep.",
    )
    prediction_form
    return (reveal_form,)


@app.cell(hide_code=True)
def _():
    mo.md(r"""
    ## Try it

    On the left, two dots mark the heights of the curves at the threshold. On the right, a straight line
    just touches the ROC at the observer's point: its *tangent*. Move β, and compare the ratio of the
    heights with the slope of the tangent. Then change d′, and try to pull the two apart.
    """)
    return


@app.cell
def _():
    def show_tangent(beta, d_prime):
        model = sdt.Gaussian(d_prime=d_prime)
        point = model.roc(beta=beta)
        threshold = point.threshold
        noise_height, signal_height = model.densities(threshold)
        heights = pictures.distributions(model, threshold, shaded=False, span=(-3, 6), width=600)
        heights.dots(threshold, noise_height, "noise").dots(threshold, signal_height, "signal")
        # The slope is measured on the curve itself, independently of β.
        slope = pictures.chord_slope(model, threshold - 1e-5, threshold + 1e-5)
        return (
            heights,
            pictures.add_line_through(
                pictures.roc_with_point(model, point), point, slope, "criterion", "Tangent"
            ),
            f"Signal height over noise height: {signal_height:#.4g} ÷ {noise_height:#.4g} = "
            f"**{signal_height / noise_height:.3f}**. Slope of the tangent: **{slope:.3f}**. "
            f"Hit rate {point.hit_rate:.3f}, false-alarm rate {point.false_alarm_rate:.3f}.",
        )

    lab(
        "The ratio of the heights and the slope of the ROC",
        show_tangent,
        beta=Slider("β", pictures.BETAS, 2),
        d_prime=Slider("Sensitivity, d′", steps(1, 3, 0.1), 1.5),
    )
    return


@app.cell
def _(reveal_form):
    reveal_form
    return


@app.cell(hide_code=True)
def _():
    mo.md(r"""
    ## Why they agree

    Lower the threshold a little. The trials in one thin strip of evidence change from no to yes. The hit
    rate gains the strip's area under the signal curve, and the false-alarm rate gains its area under the
    noise curve. On the ROC, those two gains are the rise and the run.

    A thin strip is nearly a rectangle, whose area is its height times its width. Both strips have the same
    width, so the width cancels:

    $$\text{slope} = \frac{\text{rise}}{\text{run}}
    = \frac{\text{signal height} \times \text{width}}{\text{noise height} \times \text{width}} = \beta$$

    Here the threshold starts where β = 2. Narrow the strip, and watch the rise over the run close in on 2.
    """)
    return


@app.cell
def _():
    def show_strip(width):
        model = sdt.Gaussian(d_prime=1.5)
        high = model.roc(beta=2).threshold
        low = high - width
        strip = np.linspace(low, high, 30)
        noise, signal = model.densities(strip)
        areas = pictures.distributions(model, high, shaded=False, span=(-3, 6), width=600)
        areas.area(strip, signal, "hit", "Hits gained").area(
            strip, noise, "false_alarm", "False alarms gained"
        )
        ends = model.one_threshold_roc(threshold=[high, low])
        (left, right), (bottom, top) = ends.false_alarm_rate, ends.hit_rate
        roc = pictures.roc_chart("The rise and the run between two points of the ROC", model)
        roc.line([left, right], bottom, "false_alarm", "Run", width=4)
        roc.line(right, [bottom, top], "hit", "Rise", width=4).dots(left, bottom, "criterion", radius=3)
        return (
            areas,
            roc,
            f"The hit rate gains {top - bottom:.3g}, and the false-alarm rate gains {right - left:.3g}. "
            f"Rise over run: **{pictures.chord_slope(model, low, high):.3f}**.",
        )

    lab(
        "A strip of evidence",
        show_strip,
        width=Slider("Width of the strip", [0.001, 0.01, 0.05, *steps(0.1, 1.5, 0.1)], 0.5),
    )
    return


@app.cell(hide_code=True)
def _():
    mo.md(r"""
    Nothing in this argument needed the curves to be normal. **For any observer who says yes when Λ exceeds
    β, the slope of the ROC is β.** So β is a rate of exchange: the hit rate that she buys with each extra
    unit of false-alarm rate. She takes the best bargains first, which is why her ROC starts steep and then
    only flattens.

    ## Exercises
    """)
    return


@app.cell
def _():
    exercise(
        1,
        "With d′ = 2 and β = 3, what is the hit rate?",
        answer=sdt.Gaussian(d_prime=2).roc(beta=3).hit_rate,
        within=0.006,
        working="The threshold stands where the signal curve is three times as high as the noise curve, and "
        "this share of the signal curve lies beyond it.",
        hint="Set both sliders of the first picture, and read the line beneath it.",
    )
    return


@app.cell
def _():
    exercise(
        2,
        "An observer relaxes very slightly. Her false-alarm rate goes from 0.100 to 0.102, and her hit rate "
        "from 0.600 to 0.605. About what is her β?",
        answer=2.5,
        within=0.05,
        working="β is the slope of the ROC: a rise of 0.005 over a run of 0.002.",
        hint="β is a slope. What are the rise and the run?",
        slips={
            6: "That is H ÷ F. Use the changes in the rates.",
            0.4: "That is run over rise. Turn it over.",
        },
    )
    return


@app.cell
def _():
    choice(
        3,
        "Where on the evidence axis is the threshold of an observer with β = 1?",
        {
            "At the peak of the noise curve": "There the noise curve is the higher one, so Λ is below 1.",
            "At the peak of the signal curve": "There the signal curve is the higher one, so Λ is above 1.",
            "Where the two curves cross": "The heights are equal there, so their ratio is 1, and c = 0.",
        },
        right="Where the two curves cross",
    )
    return


@app.cell
def _():
    mo.md(links(__file__))
    return


if __name__ == "__main__":
    app.run()
