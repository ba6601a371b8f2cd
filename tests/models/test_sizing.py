import numpy as np
import pytest
from scipy import stats

import sdt


@pytest.mark.parametrize("swerling", range(5))
@pytest.mark.parametrize("pulses", [1, 3, 1000])
@pytest.mark.parametrize("rate", [0.3, 1e-8, 1e-200])
def test_the_required_snr_gives_the_hit_rate(swerling, pulses, rate):
    hit = np.array([rate * 1.01, 0.5, 0.9, 1 - 1e-6])
    keys = {"pulses": pulses, "swerling": swerling}
    snrs = sdt.required_snr_db(hit_rate=hit, false_alarm_rate=rate, **keys)
    for snr, expected in zip(snrs, hit, strict=True):
        point = sdt.Radar(snr_db=snr, **keys).roc(false_alarm_rate=rate)
        assert (point.hit_rate, point.miss_rate) == pytest.approx((expected, 1 - expected), rel=1e-8, abs=0)


def test_the_required_snr_at_the_ends_of_the_range():
    hit = np.array([1e-6 * (1 + 1e-9), 1 - 1e-15])
    exact = 10 * np.log10(np.log(hit / 1e-6) / -np.log(hit))
    assert sdt.required_snr_db(hit_rate=hit, false_alarm_rate=1e-6, swerling=1) == pytest.approx(
        exact, abs=1e-3
    )
    for swerling in range(5):
        assert np.isfinite(
            sdt.required_snr_db(hit_rate=hit, false_alarm_rate=1e-6, pulses=50, swerling=swerling)
        ).all()


@pytest.mark.parametrize("snrs", [2, 9])
def test_arrays_broadcast(snrs):
    snr, rate, pulses = np.ix_(np.linspace(-5, 8, snrs), [1e-3, 1e-9, 0.2], [10, 1, 4])
    exact = stats.ncx2.sf(stats.chi2.isf(rate, 2 * pulses), 2 * pulses, 2 * pulses * 10 ** (snr / 10))
    assert sdt.radar_hit_rate(snr_db=snr, false_alarm_rate=rate, pulses=pulses) == pytest.approx(
        exact, 1e-10, 0
    )
    assert sdt.radar_threshold(false_alarm_rate=rate, pulses=pulses) == pytest.approx(
        stats.gamma.isf(rate, pulses)
    )
    assert sdt.radar_hit_rate(snr_db=[], false_alarm_rate=0.1).shape == (0,)
    assert isinstance(sdt.radar_hit_rate(snr_db=1, false_alarm_rate=0.1), float)


@pytest.mark.parametrize("swerling", range(5))
def test_extreme_snrs(swerling):
    weak, strong = sdt.radar_hit_rate(
        snr_db=[-300, 60], false_alarm_rate=1e-12, pulses=1000, swerling=swerling
    )
    assert weak == pytest.approx(1e-12, rel=1e-9, abs=0)
    assert 1 - 1e-6 < strong <= 1


@pytest.mark.parametrize("swerling", range(5))
def test_the_required_pulses_are_the_minimum(swerling):
    keys = {"snr_db": np.array([-8, 0, 5.5]), "false_alarm_rate": 1e-6, "swerling": swerling}
    pulses = sdt.required_pulses(hit_rate=0.8, **keys)
    assert (sdt.radar_hit_rate(pulses=pulses, **keys) >= 0.8).all()
    assert (sdt.radar_hit_rate(pulses=pulses - 1, **keys) < 0.8).all()
    assert sdt.required_pulses(hit_rate=0.8, **keys | {"snr_db": 40}) == 1


def test_coherent_integration_gains_the_number_of_pulses():
    keys = {"hit_rate": 0.9, "false_alarm_rate": 1e-6, "pulses": [1, 10, 100]}
    assert sdt.integration_gain_db(integration="coherent", **keys) == pytest.approx([0, 10, 20])
    assert (sdt.integration_gain_db(**keys)[1:] < [10, 20]).all()


@pytest.mark.parametrize("cells", [1, 16, 100_000])
def test_the_cfar_loss_makes_up_for_estimating_the_noise(cells):
    loss = sdt.cfar_loss_db(hit_rate=0.9, false_alarm_rate=1e-4, reference_cells=cells)
    model = sdt.Cfar(snr_db=10 * np.log10(np.log(1e-4) / np.log(0.9) - 1) + loss, reference_cells=cells)
    assert model.roc(false_alarm_rate=1e-4).hit_rate == pytest.approx(0.9, rel=1e-12)


@pytest.mark.parametrize(
    ("function", "keys", "message"),
    [
        (sdt.radar_hit_rate, {"snr_db": np.nan}, "snr_db must be a number between -300 and 100"),
        (sdt.radar_hit_rate, {"snr_db": 1, "pulses": 2.5}, "pulses must be an integer"),
        (sdt.radar_hit_rate, {"snr_db": 1, "swerling": 6}, "swerling: should be at least 0 and at most 5"),
        (sdt.radar_hit_rate, {"snr_db": [1, 2], "pulses": [1, 2, 3]}, "shapes"),
        (sdt.radar_threshold, {"integration": "both"}, "integration: should be"),
        (sdt.radar_threshold, {"false_alarm_rate": 0}, "false_alarm_rate must be a number between 0 and 1"),
        (sdt.required_snr_db, {"hit_rate": 1e-7}, "hit_rate must be above false_alarm_rate"),
        (sdt.required_pulses, {"hit_rate": 0.9, "snr_db": -40}, "more than 100,000 pulses"),
    ],
)
def test_bad_input_is_named(function, keys, message):
    with pytest.raises(sdt.InputError, match=message):
        function(**{"false_alarm_rate": 1e-6} | keys)
