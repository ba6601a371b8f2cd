"""Solves for the quantities that follow from the given ones, and returns them as scalars by name."""

from dataclasses import asdict
from typing import Any

import numpy as np

from sdt.arrays import validate_float_array
from sdt.errors import InputError, format_parameter
from sdt.models.conversions import auc_from_d_prime, operating_point
from sdt.models.orthogonal import Orthogonal
from sdt.models.radar import sizing
from sdt.models.radar.cfar import Cfar
from sdt.models.radar.curves import replace_keys, solve_snr_db, validate_false_alarm_rate
from sdt.models.radar.detectors import Radar
from sdt.models.radar.range_equation import RadarEquation
from sdt.models.receiver import MAX_SNR_DB
from sdt.models.roots import invert_monotonic

type Answers = dict[str, Any]
type Detector = Radar | Cfar | Orthogonal

_POWER_THRESHOLD_UNITS = {
    "noncoherent": "the pulses' summed power, over the mean noise power of one pulse",
    "coherent": "the power of the pulses' coherent sum, over the mean noise power of that sum",
    "binary": "the power of each pulse, over the mean noise power of one pulse",
    "cell_averaging": "the power in the cell under test, over the mean power in the reference cells",
    "greatest_of": "the power in the cell under test, over the greater of the two half-window means",
    "smallest_of": "the power in the cell under test, over the smaller of the two half-window means",
    "ordered_statistic": "the power in the cell under test, over that in the reference cell of that rank",
}
_OTHER_THRESHOLD_UNITS = {
    "known": "the in-phase part of the pulses' coherent sum, in standard deviations of its noise",
    "max": "the largest matched-filter output, in standard deviations of its noise",
    "ideal": "ln Λ",
}
_SELECTING_KEYS: dict[str, type[Detector]] = {"reference_cells": Cfar, "signals": Orthogonal}
"""The key that selects each model other than `Radar`."""


def solve_equal_variance(**known: float) -> Answers:
    """Return every Gaussian measure from two. Two rates also give the SNR of one steady radar pulse."""
    point = operating_point(**known)
    answers = {"model": "gaussian"} | asdict(point) | {"auc": auc_from_d_prime(point.d_prime)}
    if known.keys() == {"hit_rate", "false_alarm_rate"} and 1e-300 <= point.false_alarm_rate < point.hit_rate:
        answers["snr_db"] = sizing.required_snr_db(
            hit_rate=point.hit_rate, false_alarm_rate=point.false_alarm_rate
        )
    return _convert_to_scalars(answers)


def solve_radar(**known: Any) -> Answers:
    """Solve a detection problem, the radar equation, or both. `range` stands for `snr_db` in either."""
    equation_keys = {key: known.pop(key) for key in RadarEquation.model_fields if key in known}
    target_range = known.pop("range", None)
    if not equation_keys and target_range is None:
        return _convert_to_scalars(_solve_detection(**known))
    equation = RadarEquation(**equation_keys)
    if target_range is not None:
        if "snr_db" in known:
            raise InputError(t"give {format_parameter('range')} or {format_parameter('snr_db')}, not both")
        known["snr_db"] = float(equation.compute_snr_db(target_range))
    answers = {"model": "radar_equation"} | known if known.keys() <= {"snr_db"} else _solve_detection(**known)
    if "snr_db" not in answers:
        range_name, snr_name, hit_name = map(format_parameter, ("range", "snr_db", "hit_rate"))
        raise InputError(
            t"the radar equation needs {range_name}, {snr_name}, or {hit_name} with a false-alarm rate"
        )
    target_range = target_range or equation.compute_range(answers["snr_db"])
    return _convert_to_scalars(answers | dict(equation) | {"range": target_range})


def _solve_detection(
    *,
    false_alarm_rate: float | None = None,
    hit_rate: float | None = None,
    snr_db: float | None = None,
    **keys: Any,
) -> Answers:
    """Solve for the unknown among the two rates, the SNR and the pulses, and always for the threshold."""
    if false_alarm_rate is None:
        if hit_rate is None or snr_db is None:
            rate_name, hit_name, snr_name = map(format_parameter, ("false_alarm_rate", "hit_rate", "snr_db"))
            raise InputError(
                t"a radar question needs {rate_name}, or {hit_name} and {snr_name} to solve for it"
            )
        model = _build_model(keys | {"snr_db": snr_db})
        return _describe_point(model, _solve_false_alarm_rate(model, hit_rate), hit_rate)
    rate = float(validate_false_alarm_rate(false_alarm_rate))
    if hit_rate is None:
        model = _build_model(keys | {"snr_db": snr_db or 0}, rate, snr_db=snr_db)
        return _describe_detector(model, rate) if snr_db is None else _describe_point(model, rate)
    sizing.validate_rates(hit_rate, rate)
    if snr_db is not None:
        if "pulses" in keys or "signals" in keys:
            raise InputError("with false_alarm_rate, give at most two of hit_rate, snr_db and pulses")

        def build_train(count: int) -> Any:
            return _build_model(keys | {"snr_db": snr_db, "pulses": count}, rate, snr_db=snr_db)

        pulses = sizing.find_min_pulses(build_train, hit_rate, rate, keys.get("required_detections", 1))
        # An integer pulse count slightly exceeds the requested hit rate.
        return _describe_point(build_train(pulses), rate) | {"wanted_hit_rate": hit_rate}
    model = _build_model(keys | {"snr_db": 0}, rate, hit_rate=hit_rate)
    if hit_rate <= (actual_rate := _describe_detector(model, rate).get("actual_false_alarm_rate", 0)):
        raise InputError(f"hit_rate must be above the actual false-alarm rate, {actual_rate:.4g}")
    snr_db = float(solve_snr_db(model, np.asarray(hit_rate), rate))
    if snr_db > MAX_SNR_DB:
        raise InputError(f"that hit_rate needs an SNR of {snr_db:.1f} dB, above the limit of {MAX_SNR_DB} dB")
    return _describe_point(replace_keys(model, snr_db=snr_db), rate, hit_rate)


def _build_model(keys: dict[str, Any], rate: float | None = None, **objective: Any) -> Detector:
    """Return the model that `keys` select. Binary integration gets the best M for `objective` by default."""
    selector = next((key for key in _SELECTING_KEYS if key in keys), "")
    model_class = _SELECTING_KEYS.get(selector, Radar)
    if model_class is Cfar and keys.get("integration") == "noncoherent":
        keys = {key: value for key, value in keys.items() if key != "integration"}
    for key in (key for key in keys if key not in model_class.model_fields):
        if selector:
            raise InputError(
                t"{format_parameter(key, keys[key])} cannot go with {format_parameter(selector)}"
            )
        required = next(name for name, owner in _SELECTING_KEYS.items() if key in owner.model_fields)
        raise InputError(t"{format_parameter(key)} needs {format_parameter(required)}")
    is_open = keys.get("integration") == "binary" and "required_detections" not in keys
    if is_open and rate is not None and any(value is not None for value in objective.values()):
        target = {key: keys.get(key, default) for key, default in (("pulses", 1), ("swerling", 0))}
        best = sizing.optimize_required_detections(false_alarm_rate=rate, **objective, **target)
        keys = keys | {"required_detections": best}
    return model_class(**keys)


def _solve_false_alarm_rate(model: Detector, hit_rate: float) -> float:
    """Return the design false-alarm rate of the threshold that gives `hit_rate`."""
    validate_float_array("hit_rate", hit_rate, 0, 1, exclusive=True)
    if hit_rate < 0.5:
        threshold = invert_monotonic(lambda x: -model.rates(x)[1], -hit_rate, *model.support)
    else:
        threshold = invert_monotonic(lambda x: model.rates(x)[2], 1 - hit_rate, *model.support)
    rate = float((model.build_design_model() if isinstance(model, Cfar) else model).rates(threshold)[0])
    if not 1e-300 <= rate < 1:
        raise InputError(f"hit_rate = {hit_rate:g} is attained at a false_alarm_rate outside 1e-300 to 1")
    return rate


def _describe_detector(model: Detector, rate: float) -> Answers:
    threshold = model.threshold_for_design_rate(np.asarray(rate))
    answers: Answers = {"model": model.kind, "false_alarm_rate": rate}
    keys = model.model_dump(exclude={"snr_db"}, exclude_defaults=True)
    variant: str
    if isinstance(model, Orthogonal):
        variant = keys["rule"] = model.rule
    elif isinstance(model, Radar):
        variant = "known" if model.phase == "known" else model.integration
        keys = {"swerling": model.swerling, "integration": model.integration, "pulses": model.pulses} | keys
        if model.integration == "coherent":
            keys["phase"] = model.phase
    else:
        variant = keys["method"] = model.method
        keys |= {"pulses": model.pulses, "swerling": model.swerling}
        if model.method == "ordered_statistic":
            keys["rank"] = model.build_window().rank
        if keys.keys() & {"interferer_snr_db", "clutter_edge_db", "clutter_shape"}:
            answers["actual_false_alarm_rate"] = model.rates(threshold)[0]
    if "clutter_shape" in keys:
        keys.setdefault("clutter", "k")
    answers |= keys | {"threshold": threshold}
    if variant in _POWER_THRESHOLD_UNITS:
        answers["threshold_db"] = 10 * np.log10(threshold)
    return answers | {"threshold_unit": (_POWER_THRESHOLD_UNITS | _OTHER_THRESHOLD_UNITS)[variant]}


def _describe_point(model: Detector, rate: float, hit_rate: float | None = None) -> Answers:
    answers = _describe_detector(model, rate)
    _, attained_rate, miss_rate = model.rates(answers["threshold"])
    hit_rate = hit_rate or float(attained_rate)
    answers |= {"snr_db": model.snr_db, "hit_rate": hit_rate, "miss_rate": miss_rate}
    answers["log_beta"] = model.log_beta_at(answers["threshold"])
    if not rate * (1 + 1e-6) < hit_rate < 1 - 1e-12:
        return answers
    # Both comparisons are with a fixed threshold, and `model.snr_db` attains `hit_rate`.
    if isinstance(model, Radar) and model.pulses > 1:
        single = replace_keys(model, pulses=1, required_detections=model.required_detections and 1)
        answers["integration_gain_db"] = solve_snr_db(single, np.asarray(hit_rate), rate) - model.snr_db
    elif isinstance(model, Cfar) and not model.has_clutter:
        known_noise = Radar(snr_db=0, pulses=model.pulses, swerling=model.swerling)
        answers["cfar_loss_db"] = model.snr_db - solve_snr_db(known_noise, np.asarray(hit_rate), rate)
    return answers


def _convert_to_scalars(answers: Answers) -> Answers:
    return {key: np.asarray(value).item() for key, value in answers.items()}
