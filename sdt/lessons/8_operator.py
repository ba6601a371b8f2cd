# mypy: ignore-errors
"""Be the operator

Watch the radar, and measure your ROC, d′ and β against the ideal observer's. 20 minutes.
"""

import marimo

__generated_with = "0.26.1"
app = marimo.App(width="medium", app_title="Be the operator")

with app.setup:
    import marimo as mo
    import numpy as np

    import sdt
    from sdt.teaching.console import operator_console
    from sdt.teaching.course import links
    from sdt.teaching.questions import choice, exercise, prediction
    from sdt.teaching.watch import Block, Task


@app.cell(hide_code=True)
def _():
    mo.md(r"""
    # 8. Be the operator

    Now it is your turn at the screen. A noisy trace will appear for a moment, and you must say whether it
    held an echo. After a short practice come three blocks of trials. The echo is the same in all of them,
    but the payoffs change. **How close can you come to the best that anyone could do?**

    Your rival is the **ideal observer**: a matched filter that gets the very same traces as you, and always
    uses the best β. It makes mistakes too, because sometimes the noise really does look like an echo.
    """)
    return


@app.cell
def _():
    prediction_form, reveal_form = prediction(
        "In one block the best β is 0.25, and in another it is 4. How far will your own β move?",
        ["Less far than it should", "Just about as far as it should", "Farther than it should"],
        right=None,
        because="Compare the rows “Your β” and “Optimal β” in your results. If an optimal β lies inside your "
        "interval, these trials cannot tell you apart from it.",
    )
    prediction_form
    return (reveal_form,)


@app.cell(hide_code=True)
def _():
    mo.md(r"""
    ## On watch

    Press **Space** for each trace, then **Y** for yes or **N** for no. The keys work while the box has a
    dark outline; click the box or Tab to it if that goes. The buttons do the same.
    """)
    return


@app.cell
def _():
    task = Task(
        model=sdt.MatchedFilter(snr_db=5, waveform=np.pad(np.hanning(9), 36)),
        blocks=[
            Block(
                "Routine",
                "An ordinary day: both errors cost the same.",
                sdt.Payoffs(hit=1, miss=-1, false_alarm=-1, correct_rejection=1),
            ),
            Block(
                "Rescue",
                "A lifeboat is adrift, and a miss is very costly.",
                sdt.Payoffs(hit=1, miss=-7, false_alarm=-1, correct_rejection=1),
            ),
            Block(
                "Low fuel",
                "Every yes sends up the last helicopter, so a false alarm is very costly.",
                sdt.Payoffs(hit=1, miss=-1, false_alarm=-7, correct_rejection=1),
            ),
        ],
        trials_per_block=50,
    )
    operator_console(task, practice_trials=8, glimpse_seconds=0.8)
    return


@app.cell
def _(reveal_form):
    reveal_form
    return


@app.cell(hide_code=True)
def _():
    mo.md(r"""
    ## Reading your results

    Each block gives one point on your ROC. The curve through them is the equal-variance ROC that fits best,
    and **your β** in a block is that curve's slope at your point. If you heeded the payoffs, the Rescue
    point lies up and to the right of the Routine one, and the Low fuel point down and to the left.

    You can fall short of the ideal observer in two separate ways. A lower d′ means that you drew less from
    the traces than they held. A β away from the optimal one means that you made poor use of what you drew.
    Look at the intervals before you judge yourself: these are few trials, as lesson 5 showed. Pooling a
    whole class gives a much sharper picture.

    ## Exercises
    """)
    return


@app.cell
def _():
    exercise(
        1,
        "Suppose a fourth block gave +1 for either correct answer, −3 for a miss and −11 for a false alarm, "
        "with an echo on half of the trials. What would its best β be?",
        answer=sdt.optimal_beta(0.5, sdt.Payoffs(hit=1, miss=-3, false_alarm=-11, correct_rejection=1)),
        within=0.05,
        working="Compared with answering correctly, a false alarm loses 12 points and a miss loses 4.",
        hint="The cost of an error is the gap between its payoff and that of the correct answer.",
        slips={11 / 3: "An error also forfeits the +1 that the correct answer would have earned."},
    )
    return


@app.cell
def _():
    choice(
        2,
        "In one block, a classmate scores more points than the ideal observer on the same traces. "
        "What does that show?",
        {
            "She was lucky": "The ideal observer is best on average, not on every run. In a long block it "
            "would pull ahead.",
            "Her d′ is truly higher than the ideal observer's": "Nobody can draw more from a trace than its "
            "likelihood ratio.",
            "The ideal observer used the wrong β": "It uses the best β for the payoffs in every block.",
        },
        right="She was lucky",
    )
    return


@app.cell
def _():
    mo.md(links(__file__))
    return


if __name__ == "__main__":
    app.run()
