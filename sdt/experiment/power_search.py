"""Finds the number of trials or participants that gives a target power."""

from collections.abc import Callable
from math import ceil, sqrt

from sdt.config.experiment import Experiment
from sdt.designs.advice import round_up_trial_count
from sdt.designs.plan import Row

MAX_PARTICIPANT_RUN_COUNT = 10**7
SEARCH_STAGE_COUNT = 12
"""The typical number of sizes that a search simulates, for the progress bar."""
_MAX_SEARCHED_PARTICIPANT_COUNT = 1000
_COARSE_RUN_COUNT = 50

PowerFunction = Callable[[int, int, int], Row]
"""Takes the numbers of trials, participants and runs. Returns `share` and `standard_error`."""


def resize_experiment(experiment: Experiment, trial_count: int, participant_count: int) -> Experiment:
    group = experiment.group and experiment.group.model_copy(update={"participants": participant_count})
    return experiment.model_copy(update={"trials": trial_count, "group": group})


def search_sample_size(experiment: Experiment, estimate_power: PowerFunction, *, is_group_test: bool) -> Row:
    """Bracket the size that gives `power.target`: coarsely with few runs, and then finely.

    A test of a group also gets `other_curve`: its power against the size that is not searched.
    """
    options, key = experiment.power, experiment.power.search
    target, sizes = (
        options.target or 0,
        {"trials": experiment.trials, "participants": experiment.participant_count},
    )

    def estimate_at(name: str, count: int, run_count: int = options.runs) -> Row:
        resized = sizes | {name: count}
        fraction = estimate_power(resized["trials"], resized["participants"], run_count)
        return (resized if is_group_test else {name: count}) | fraction

    def clamp_count(count: float, name: str = key) -> int:
        if name == "trials":
            limit = min(options.most_trials // sizes["participants"], experiment.max_trial_count)
            return max(min(int(count), limit), 2 * max(experiment.criterion_count, 1))
        limit = min(
            options.most_trials // sizes["trials"],
            MAX_PARTICIPANT_RUN_COUNT // options.runs,
            max(_MAX_SEARCHED_PARTICIPANT_COUNT, experiment.participant_count),
        )
        return max(min(int(count), limit), 2)

    def bracket_target(count: int, ratio: float, run_count: int, curve: dict[int, Row]) -> tuple[int, int]:
        """Return the counts on either side of the target; the same twice if a limit comes first."""
        curve[count] = estimate_at(key, count, run_count)
        is_above = curve[count]["share"] >= target
        while (next_count := clamp_count(count / ratio if is_above else count * ratio + 1)) != count:
            curve[next_count] = estimate_at(key, next_count, run_count)
            if (curve[next_count]["share"] >= target) != is_above:
                return min(count, next_count), max(count, next_count)
            count = next_count
        return count, count

    curve: dict[int, Row] = {}
    coarse_run_count, required_count = min(_COARSE_RUN_COUNT, options.runs), None
    low, high = bracket_target(clamp_count(sizes[key]), 3, coarse_run_count, curve)
    # A group's power can level off far below the target, and all the runs at the limit would take minutes.
    shortfall = (target - curve[high]["share"]) / sqrt(target * (1 - target) / coarse_run_count)
    if not (is_group_test and shortfall > 3):
        curve = {}
        low, high = bracket_target(round(sqrt(low * high)), sqrt(2), options.runs, curve)
        # A few more points show the shape of the curve.
        for count in map(clamp_count, (low / 4, low / 2, high * 2)):
            curve[count] = curve[count] if count in curve else estimate_at(key, count)
    low_power, high_power = curve[low]["share"], curve[high]["share"]
    if high_power >= target:
        fraction = (target - low_power) / (high_power - low_power) if low < high else 0
        size = low * (high / low) ** fraction
        required_count = sizes[key] = round_up_trial_count(size) if key == "trials" else ceil(round(size, 9))
    search = {
        "target": target,
        f"{key}_needed": required_count,
        "curve": [curve[count] for count in sorted(curve)],
    }
    if is_group_test:
        other_key = "participants" if key == "trials" else "trials"
        counts = {clamp_count(sizes[other_key] * factor, other_key) for factor in (0.25, 0.5, 1, 2, 4)}
        search["other_curve"] = [estimate_at(other_key, count) for count in sorted(counts)]
    return search
