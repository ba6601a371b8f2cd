import numpy as np
import pytest
from figure_checks import find_layout_faults

from sdt.analysis.likelihood_ratios import check_slope
from sdt.plots.slope_check import draw_slope_check_figure


def check_scaled_ratios(trials, scale):
    truth = np.arange(trials) % 2
    return check_slope(truth, scale * np.random.default_rng(1).normal(truth - 0.5))


@pytest.mark.parametrize(("trials", "scale"), [(4, np.inf), (200, 1), (20_000, 1000)])
def test_the_figure_is_legible_without_measured_points(trials, scale):
    assert find_layout_faults(draw_slope_check_figure(check_scaled_ratios(trials, scale))) == []


def test_the_panels_show_the_checks_values():
    check = check_scaled_ratios(20_000, 1.5)
    figure = draw_slope_check_figure(check)
    slope_ax, residual_ax, det_ax = figure.axes
    betas, slopes = np.array([(p["beta"], p["slope"]) for p in check.points if p["slope_interval"]]).T
    assert slope_ax.containers[0].lines[0].get_xydata() == pytest.approx(np.c_[betas, slopes])
    assert residual_ax.containers[0].lines[0].get_xydata() == pytest.approx(np.c_[betas, slopes / betas])
    x, y = slope_ax.lines[1].get_data()
    assert y == pytest.approx(check.beta_factor * x**check.beta_exponent)
    false_alarm_rates, miss_rates = det_ax.lines[-1].get_data()
    assert np.maximum(false_alarm_rates, miss_rates).min() == pytest.approx(check.equal_error_rate, abs=0.005)
    assert find_layout_faults(figure) == []
