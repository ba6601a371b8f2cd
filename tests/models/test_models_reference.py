"""The theory against tables that were computed to 17 digits with mpmath."""

import csv
from pathlib import Path

import numpy as np
import pytest

import sdt
from sdt.models.catalog import MODELS
from sdt.models.radar.curves import compute_detection_curve
from sdt.models.square_law import STEADY, SumOfSquares


def read_reference_table(name):
    with open(Path(__file__).parents[1] / "reference" / f"{name}.csv", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    assert rows
    text = ("model", "method", "quantity", "parameters", "status", "source")
    return [
        {key: value if key in text else float(value) for key, value in row.items() if value} for row in rows
    ]


def select_keys(row, *keys):
    return {key: row[key] for key in keys if key in row}


def assert_matches_row(points, row, *names):
    for name in names:
        assert getattr(points, name) == pytest.approx(row[name], rel=1e-9, abs=1e-39), (name, row)


def test_gaussian():
    for row in read_reference_table("gaussian"):
        points = sdt.Gaussian(**select_keys(row, "d_prime", "sigma")).roc(beta=row["beta"])
        assert_matches_row(points, row, "false_alarm_rate", "hit_rate")


def test_gaussian_areas():
    for row in read_reference_table("gaussian_auc"):
        model = sdt.Gaussian(**select_keys(row, "d_prime", "sigma"))
        assert model.auc() == pytest.approx(row["auc_likelihood_ratio"], rel=1e-12)
        assert model.one_threshold_auc() == pytest.approx(row["auc_threshold"], rel=1e-12)


def test_radar():
    for row in read_reference_table("radar"):
        keys = select_keys(row, "snr_db", "pulses", "swerling")
        rate = row["false_alarm_rate"]
        assert_matches_row(
            sdt.Radar(**keys).roc(false_alarm_rate=rate),
            row,
            "hit_rate",
            "miss_rate",
            "log_beta",
            "threshold",
        )
        assert sdt.radar_hit_rate(false_alarm_rate=rate, **keys) == pytest.approx(row["hit_rate"], 1e-9, 0)


def test_radar_by_log_beta():
    for row in read_reference_table("radar")[::3]:
        points = sdt.Radar(**select_keys(row, "snr_db", "pulses", "swerling")).roc(log_beta=row["log_beta"])
        assert_matches_row(points, row, "false_alarm_rate", "hit_rate", "miss_rate", "threshold")


def test_cfar():
    for row in read_reference_table("cfar"):
        model = sdt.Cfar(**select_keys(row, "snr_db", "reference_cells"))
        points = model.roc(false_alarm_rate=row["false_alarm_rate"])
        assert_matches_row(
            points,
            row | {"threshold": row["threshold_factor"]},
            "hit_rate",
            "miss_rate",
            "log_beta",
            "threshold",
        )


@pytest.mark.parametrize("name", ["cfar_methods", "binary_integration", "k_clutter"])
def test_radar_detectors(name):
    for row in read_reference_table(name):
        keys = select_keys(row, "snr_db", "pulses", "swerling", "method", "reference_cells", "rank")
        if name == "binary_integration":
            keys |= {"integration": "binary", "required_detections": row["required_detections"]}
        elif name == "k_clutter":
            keys["clutter_shape"] = row["shape"]
        model, rate = (sdt.Cfar if "method" in row else sdt.Radar)(**keys), row["false_alarm_rate"]
        row.setdefault("threshold", row.get("threshold_factor"))
        assert_matches_row(model.roc(false_alarm_rate=rate), row, "threshold", "hit_rate")
        curve = compute_detection_curve(model, snr_db=row["snr_db"], false_alarm_rate=rate)
        assert curve == pytest.approx(row["hit_rate"], rel=1e-9)


def test_energy_counts_and_shifts():
    for row in read_reference_table("others"):
        model = MODELS.get_class(row["model"])(
            **select_keys(row, "samples", "snr_db", "noise_mean", "signal_mean", "shift")
        )
        points = model.roc(log_beta=row["log_beta"])
        assert_matches_row(points, row, "false_alarm_rate", "hit_rate", "miss_rate")
        if row["false_alarm_rate"] < 1:
            assert_matches_row(points, row, "threshold")


def test_forced_choice():
    for row in read_reference_table("mafc"):
        correct = sdt.proportion_correct(row["d_prime"], int(row["m"]))
        assert correct == pytest.approx(row["proportion_correct"], rel=1e-9)
        if row["proportion_error"] > 1e-6:
            actual = sdt.d_prime_from_proportion_correct(row["proportion_correct"], int(row["m"]))
            assert actual == pytest.approx(row["d_prime"], abs=1e-8)


PUBLISHED = {
    "marcum_q": lambda order, a, b: SumOfSquares(order, STEADY).compute_tails_by_threshold(
        np.array(b * b / 2), a * a / 2
    )[0],
    "radar_hit_rate": lambda **keys: sdt.radar_hit_rate(**keys),
    "radar_required_snr_db": lambda **keys: sdt.required_snr_db(**keys),
    "gaussian_hit_rate": lambda d_prime=None, d_prime_squared_db=None, **criteria: (
        sdt.Gaussian(d_prime=d_prime or 10 ** (d_prime_squared_db / 20)).roc(**criteria).hit_rate
    ),
    "energy_hit_rate": lambda false_alarm_rate, **keys: (
        sdt.Energy(**keys).roc(false_alarm_rate=false_alarm_rate).hit_rate
    ),
}


@pytest.mark.parametrize("quantity", PUBLISHED)
def test_published_cases(quantity):
    rows = [row for row in read_reference_table("published") if row["quantity"] == quantity]
    assert rows
    for row in rows:
        keys = {
            key: float(value) for key, value in (pair.split("=") for pair in row["parameters"].split(";"))
        }
        assert PUBLISHED[quantity](**keys) == pytest.approx(row["computed"], rel=1e-9), row


def test_far_tail_of_the_noncentral_chi_square():
    hit = sdt.Energy(snr_db=10 * np.log10(25), samples=2).rates(np.array(400.0))[1]
    assert hit == pytest.approx(2.6063166060244223e-38, rel=1e-9, abs=0)


def test_cfar_without_a_signal():
    assert sdt.Cfar(snr_db=-300, reference_cells=8).rates(np.array(8.0))[:2] == pytest.approx([1 / 256] * 2)


def test_coherent_detection_at_8_db():
    assert sdt.MatchedFilter(snr_db=8).roc(false_alarm_rate=0.01).hit_rate == pytest.approx(0.8899, abs=5e-5)
