# mypy: ignore-errors
"""Radar

The matched filter, many pulses, fluctuating targets and very rare false alarms. 30 minutes.
"""

import marimo

__generated_with = "0.26.1"
app = marimo.App(width="medium", app_title="Radar")

with app.setup:
    import marimo as mo
    import numpy as np

    import sdt
    from sdt.plots.style import number_label
    from sdt.teaching import pictures
    from sdt.teaching.chart import Axis, Chart
    from sdt.teaching.course import links
    from sdt.teaching.lab import Slider, lab, steps
    from sdt.teaching.markup import table
    from sdt.teaching.questions import exercise, prediction


@app.cell(hide_code=True)
def _():
    mo.md(r"""
    # 7. Radar

    Until now the evidence has arrived as one tidy number. A real receiver gets a stream of voltages, in
    which the echo may be far smaller than the noise. **How does a radar find what the eye cannot see?**

    ## The matched filter

    The radar has one advantage: it knows the shape of the pulse that it sent. So it multiplies each sample
    that comes back by the same sample of that shape, and adds up the products. Noise agrees with the shape
    as often as it disagrees, and its products largely cancel. An echo agrees everywhere, and its products
    pile up.

    This is the **matched filter**. In white Gaussian noise the likelihood ratio rises with its total, so no
    receiver can do better. Strength is given as a **signal-to-noise ratio** (SNR), in decibels: each 3 dB
    doubles the echo's energy, and each 10 dB multiplies it by ten. Step through some trials, and see which
    picture tells them apart.
    """)
    return


@app.cell
def _():
    def show_filter(snr_db, seed):
        model = sdt.MatchedFilter(snr_db=snr_db, waveform="chirp", waveform_length=200)
        rng = np.random.default_rng(seed)
        trials = {"noise": model.trace(rng, signal=False), "signal": model.trace(rng, signal=True)}
        time = Axis("Sample", 0, 200, [0, 100, 200])
        totals = Chart(
            "The filter's running totals", time, Axis("Running total", -4, 12, [-4, 0, 4, 8, 12]), width=340
        )
        charts = []
        for name, trial in trials.items():
            chart = Chart(
                f"The voltages of a {name} trial", time, Axis("Voltage", -4, 4, [-4, 0, 4]), width=320
            )
            charts.append(
                chart.line(range(200), trial.received, name, f"{name.capitalize()} trial", width=0.9)
            )
            totals.line(trial.output_time, trial.output, name, name.capitalize()).dots(
                200, trial.output[-1], name
            )
        charts[1].line(range(200), trials["signal"].signal, "theory", "The echo in it")
        return (
            *charts,
            totals,
            f"The filter's total is **{trials['noise'].output[-1]:.1f}** on the noise trial and "
            f"**{trials['signal'].output[-1]:.1f}** on the signal trial. That total is the evidence of the "
            f"earlier lessons, and at this SNR its d′ is **{model.d_prime:.2f}**.",
        )

    lab(
        "The matched filter",
        show_filter,
        snr_db=Slider("SNR of the whole pulse", range(17), 12, "{} dB"),
        seed=Slider("Pair of trials", range(1, 21), 1),
    )
    return


@app.cell(hide_code=True)
def _():
    mo.md(r"""
    ## Many pulses, and targets that flicker

    A radar may make a million decisions a second, so even a false-alarm rate of one in a million means an
    alarm every second. Engineers therefore fix the false-alarm rate first, and then ask what SNR gives a
    good hit rate.

    Two more facts shape the answer. The radar seldom knows the echo's phase, so it measures the *power* of
    the filter's output, and it can add up the powers of several pulses. And an aircraft is no steady
    mirror. As it turns, the reflections from its parts reinforce or cancel, so that its echo is strong on
    one look and faint on the next.
    """)
    return


@app.cell
def _():
    prediction_form, reveal_form = prediction(
        "A steady target and a fluctuating one return the same energy on average. "
        "Which is detected more often?",
        ["The steady one, always", "The fluctuating one, always", "It depends on the SNR"],
        right="It depends on the SNR",
        because="The curves cross. A weak target is seen only in its lucky flashes, so fluctuation helps. A "
        "strong one is lost only in its fades, so fluctuation hurts.",
    )
    prediction_form
    return (reveal_form,)


@app.cell(hide_code=True)
def _():
    mo.md(r"""
    ## Try it

    Compare the curves at low and at high SNR. Then add pulses, and see how the two kinds of fluctuation
    part company. A *slow* target keeps one strength for the whole burst of pulses, and a *fast* one changes
    with every pulse. Engineers call them Swerling cases 1 and 2.
    """)
    return


@app.cell
def _():
    def show_targets(snr_db, pulses, false_alarm_rate):
        snrs = steps(-10, 25, 0.5)
        chart = Chart(
            "The hit rate against SNR for three kinds of target",
            Axis("SNR of one pulse (dB)", -10, 25, range(-10, 26, 5)),
            Axis("Hit rate", 0, 1, steps(0, 1, 0.25)),
            width=600,
        )
        targets = [("Steady", "theory", False), ("Slow", "signal", False), ("Fast", "guide", True)]
        rows = []
        for swerling, (name, concept, dashed) in enumerate(targets):
            radar = {"false_alarm_rate": false_alarm_rate, "pulses": pulses, "swerling": swerling}
            hit_rates = sdt.radar_hit_rate(snr_db=snrs, **radar)
            hit_rate = hit_rates[snrs.index(snr_db)]
            chart.line(snrs, hit_rates, concept, name, dashed=dashed).dots(snr_db, hit_rate, concept)
            rows.append([name, f"{hit_rate:.3f}", f"{sdt.required_snr_db(hit_rate=0.9, **radar):.1f} dB"])
        return (
            chart,
            table("Three targets", ["Target", f"Hit rate at {snr_db:g} dB", "SNR for 0.9"], rows),
            f"The hit rate is **{rows[0][1]}** for the steady target, **{rows[1][1]}** for the slow one and "
            f"**{rows[2][1]}** for the fast one."
            + " With one pulse, slow and fast are the same."
            * (pulses == 1),
        )

    lab(
        "Steady and fluctuating targets",
        show_targets,
        snr_db=Slider("SNR of one pulse", steps(-10, 25, 0.5), 13, "{:g} dB"),
        pulses=Slider("Pulses", [1, 2, 3, 5, 10, 20, 50, 100], 1),
        false_alarm_rate=Slider(
            "False-alarm rate", [10.0**power for power in range(-10, -1)], 1e-6, number_label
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
    ## Counting what almost never happens

    How would you check a false-alarm rate of one in a billion? Plain simulation would need about a hundred
    billion noise trials to measure it to 10%. **Importance sampling** takes a short cut. It draws trials
    from a distribution that crosses the threshold often, and counts each for only as much as noise would
    have made it likely. That weight is a likelihood ratio again. Both methods below get 50,000 trials to
    measure the rate. Lower the true rate, and see which of them gives out.
    """)
    return


@app.cell
def _():
    def show_rare(false_alarm_rate):
        experiment = {
            "seed": 7,
            "trials": 100_000,
            "false_alarm_rates": [false_alarm_rate],
            "model": {"kind": "radar", "snr_db": 13},
        }
        (plain,), (weighted,) = (
            sdt.run(experiment | {"sampling": method}).points for method in ("plain", "importance")
        )
        chart = Chart(
            "The false-alarm rate as each method measures it",
            Axis("False-alarm rate", 1e-11, 0.1, [1e-10, 1e-8, 1e-6, 1e-4, 1e-2], log=True),
            Axis("", 0, 3),
            width=860,
            height=200,
        )
        chart.upright(false_alarm_rate, "theory", "True rate", dashed=True)
        for height, name, point in ((2, "Plain", plain), (0.7, "Importance sampling", weighted)):
            rate = point["false_alarm_rate"] or np.nan  # Zero has no position on a log axis.
            intervals = [point["false_alarm_rate_interval"]]
            pictures.add_measured(chart, rate, height, "Measured, with 95% interval", x_intervals=intervals)
            chart.note(1e-11, height + 0.3, name, anchor="start")
        if plain["false_alarms"]:
            plain_summary = (
                f"counts {plain['false_alarms']:,} of them: **{number_label(plain['false_alarm_rate'])}**"
            )
        else:
            plain_summary = "sees **none at all**, and so can give only an upper limit"
        return (
            chart,
            f"Plain simulation, looking for false alarms, {plain_summary}. "
            f"Importance sampling measures **{number_label(weighted['false_alarm_rate'])}**.",
        )

    lab(
        "Measuring a very rare false alarm",
        show_rare,
        false_alarm_rate=Slider(
            "True false-alarm rate", [10.0**power for power in range(-10, -1)], 1e-3, number_label
        ),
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
    exercise(
        1,
        "A radar makes two million decisions a second, with a false-alarm rate of 10⁻⁸. In an empty sky, how "
        "many seconds pass between false alarms, on average?",
        answer=50,
        within=0.5,
        working="There are 2×10⁶ × 10⁻⁸ = 0.02 false alarms a second.",
        hint="First find the number of false alarms a second.",
    )
    return


@app.cell
def _():
    exercise(
        2,
        "You want a hit rate of 0.9 at a false-alarm rate of 10⁻⁶, from one pulse. How many more decibels "
        "does a fluctuating target need than a steady one?",
        answer=sdt.required_snr_db(hit_rate=0.9, false_alarm_rate=1e-6, swerling=1)
        - sdt.required_snr_db(hit_rate=0.9, false_alarm_rate=1e-6, swerling=0),
        within=0.15,
        working="That is about six times the energy, all spent on seeing the target through its fades.",
        hint="Compare the rows in the last column of the table of three targets.",
    )
    return


@app.cell
def _():
    exercise(
        3,
        "For the steady target and the same two rates, by how many decibels can each pulse be weaker when "
        "you use 10 pulses in place of one?",
        answer=sdt.integration_gain_db(hit_rate=0.9, false_alarm_rate=1e-6, pulses=10),
        within=0.15,
        working="Ten pulses carry 10 dB more energy, but adding their powers throws away their phases, and "
        "some of the gain with them.",
        hint="Read the steady target's “SNR for 0.9” with 1 pulse, and then with 10.",
        slips={10: "That would be so if the radar knew the phases. Read the table with 1 pulse and with 10."},
    )
    return


@app.cell
def _():
    mo.md(links(__file__))
    return


if __name__ == "__main__":
    app.run()
