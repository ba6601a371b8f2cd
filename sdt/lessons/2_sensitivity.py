# mypy: ignore-errors
"""Sensitivity and bias

How d′ and the criterion separate seeing from deciding. 20 minutes.
"""

import marimo

__generated_with = "0.26.1"
app = marimo.App(width="medium", app_title="Sensitivity and bias")

with app.setup:
    import marimo as mo

    import sdt
    from sdt.teaching import pictures
    from sdt.teaching.course import links
    from sdt.teaching.lab import Slider, lab, steps
    from sdt.teaching.questions import choice, exercise, prediction


@app.cell(hide_code=True)
def _():
    mo.md(r"""
    # 2. Sensitivity and bias

    Two operators watch the same kind of radar. Ada has a hit rate of 0.50 and a false-alarm rate of 0.07.
    Chen has a hit rate of 0.93 and a false-alarm rate of 0.50. **Does one of them see better, or is one
    merely bolder?**

    To tell, we need a model of the evidence. Suppose that it follows a normal curve on noise trials, and
    that a signal slides this curve to the right without changing its shape. The length of the slide, in
    standard deviations, is the **sensitivity**, written **d′** and read “dee prime”. The **criterion**,
    **c**, says where the threshold stands, measured from the point midway between the two peaks. A positive
    c is cautious, and a negative c is bold.
    """)
    return


@app.cell
def _():
    prediction_form, reveal_form = prediction(
        "Who is better at telling signal from noise?",
        ["Ada", "Chen", "They are equally good"],
        right="They are equally good",
        because="Both have a d′ near 1.5. Ada's criterion is near +0.75, and Chen's is near −0.75.",
    )
    prediction_form
    return (reveal_form,)


@app.cell(hide_code=True)
def _():
    mo.md(r"""
    ## Try it

    Here is one observer in three views. The shaded areas on the left are the rates in the table. The two
    rates in the yes column place the dot on the right. Move only the criterion, and the dot traces a curve:
    the **receiver operating characteristic**, or **ROC**. Use both sliders to land
    on Ada. Can you get from there to Chen without touching d′?
    """)
    return


@app.cell
def _():
    def show_observer(d_prime, criterion):
        model = sdt.Gaussian(d_prime=d_prime)
        point = sdt.operating_point(d_prime=d_prime, criterion=criterion)
        threshold = model.roc(false_alarm_rate=point.false_alarm_rate).threshold
        roc = pictures.roc_with_point(model, point).dots([0.07, 0.5], [0.5, 0.93], "measured", hollow=True)
        return (
            pictures.distributions(model, threshold, width=400),
            pictures.rate_table(point),
            roc.note(0.11, 0.48, "Ada", anchor="start").note(0.52, 0.86, "Chen", anchor="start"),
            f"The hit rate is **{point.hit_rate:.3f}**: the area under the signal curve to the right of the "
            f"threshold. The false-alarm rate is **{point.false_alarm_rate:.3f}**: the same area under the "
            "noise curve.",
        )

    lab(
        "Distributions, table and ROC",
        show_observer,
        d_prime=Slider("Sensitivity, d′", steps(0, 4, 0.1), 1),
        criterion=Slider("Criterion, c", steps(-2, 2, 0.05), 0),
    )
    return


@app.cell
def _(reveal_form):
    reveal_form
    return


@app.cell(hide_code=True)
def _():
    mo.md(r"""
    ## Along the curve, and across it

    The criterion moves an observer *along* an ROC, and anyone can do that just by deciding to. Sensitivity
    moves the whole curve toward the top left corner, and that takes a stronger echo, a quieter receiver or
    a better eye. At d′ = 0 the ROC is the diagonal, where a yes is as likely without a signal as with one.

    In an experiment we see only the two rates, so we run the model backwards. Let $z(p)$ be the point on a
    standard normal curve that has area $p$ to its left. The threshold lies $-z(F)$ above the noise peak and
    $z(H)$ below the signal peak. The two distances add up to the gap between the peaks:

    $$d' = z(H) - z(F) \qquad\qquad c = -\frac{z(H) + z(F)}{2}$$

    Set any two rates below, and see the model that would produce them.
    """)
    return


@app.cell
def _():
    def show_inference(hit_rate, false_alarm_rate):
        point = sdt.operating_point(hit_rate=hit_rate, false_alarm_rate=false_alarm_rate)
        model = sdt.Gaussian(d_prime=point.d_prime)
        threshold = model.one_threshold_roc(false_alarm_rate=false_alarm_rate).threshold
        curve = model.one_threshold_roc(false_alarm_rate=pictures.CURVE_RATES)
        roc = pictures.roc_chart("The ROC through these two rates")
        roc.line(curve.false_alarm_rate, curve.hit_rate, "theory", "ROC")
        remark = " A negative d′ is worse than guessing: this observer should swap yes and no."
        return (
            pictures.distributions(model, threshold, span=(-6, 8), width=600),
            roc.dots(false_alarm_rate, hit_rate, "criterion", "The observer"),
            f"These rates give **d′ = {point.d_prime:.2f}** and **c = {point.criterion:.2f}**."
            + (remark if point.d_prime < 0 else ""),
        )

    lab(
        "From two rates to d′ and c",
        show_inference,
        hit_rate=Slider("Hit rate", steps(0.01, 0.99, 0.01), 0.5, "{:.2f}"),
        false_alarm_rate=Slider("False-alarm rate", steps(0.01, 0.99, 0.01), 0.07, "{:.2f}"),
    )
    return


@app.cell(hide_code=True)
def _():
    mo.md(r"""
    ## Exercises
    """)
    return


@app.cell
def _():
    radiologist = sdt.operating_point(hit_rate=0.84, false_alarm_rate=0.31)
    exercise(
        1,
        "A radiologist has a hit rate of 0.84 and a false-alarm rate of 0.31. Given that z(0.84) = 0.99 and "
        "z(0.31) = −0.50, what is her d′?",
        answer=radiologist.d_prime,
        within=0.02,
        working="d′ = z(H) − z(F) = 0.99 − (−0.50).",
        hint="Subtract z(F) from z(H), and mind the signs.",
        slips={
            0.53: "That is H − F. Turn each rate into z first.",
            0.49: "z(F) is negative, so subtracting it adds.",
        },
    )
    return (radiologist,)


@app.cell
def _(radiologist):
    exercise(
        2,
        "She is told to raise fewer false alarms, and brings that rate down to 0.07. Her d′ has not changed. "
        "What is her hit rate now?",
        answer=sdt.operating_point(d_prime=radiologist.d_prime, false_alarm_rate=0.07).hit_rate,
        within=0.02,
        working="She has slid down her ROC, and now misses half of the tumours.",
        hint="Set the false-alarm rate to 0.07 above, and move the hit rate until d′ is what it was.",
    )
    return


@app.cell
def _():
    choice(
        3,
        "After a training course, an inspector's hit rate has risen from 0.69 to 0.84, and his false-alarm "
        "rate from 0.16 to 0.31. What did the course change?",
        {
            "His criterion": "His d′ is 1.49 both times. He sees no better, but he says yes more readily.",
            "His sensitivity": "Work out d′ before and after, with the sliders above.",
            "Both": "One of the two is just what it was. Try both pairs of rates on the sliders above.",
        },
        right="His criterion",
    )
    return


@app.cell
def _():
    mo.md(links(__file__))
    return


if __name__ == "__main__":
    app.run()
