import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import stats

import sdt
from sdt import plots


@pytest.fixture
def ax():
    return Figure().subplots()


@pytest.mark.parametrize(
    "model",
    [
        sdt.Gaussian(d_prime=1, sigma=2),
        sdt.Gaussian(d_prime=0),
        sdt.Radar(snr_db=60, pulses=1000, swerling=1),
        sdt.Cfar(snr_db=12, reference_cells=1),
        sdt.Energy(snr_db=5, samples=1),
        sdt.Poisson(noise_mean=9, signal_mean=4),
        sdt.Laplace(shift=-1),
        sdt.DistributionPair(noise=stats.uniform(), signal=stats.beta(2, 4)),
    ],
    ids=lambda model: model.kind,
)
def test_axis_spans_both_distributions(model):
    left, right = Figure().subplots(1, 2)
    plots.distributions(left, model, beta=1.5, outcomes=True)
    plots.likelihood_ratio(right, model, beta=[1e-300, 1, 1e300])
    for ax in (left, right):
        low, high = ax.get_xlim()
        assert low < min(model.evidence_range(0.2)) < max(model.evidence_range(0.2)) < high


def test_a_two_sided_criterion_is_marked_where_the_densities_cross(ax):
    plots.distributions(ax, sdt.Gaussian(d_prime=1, sigma=2), beta=1)
    boundaries = [segment[0, 0] for segment in ax.collections[-1].get_segments()]
    assert len(boundaries) == 2
    assert stats.norm.pdf(boundaries) == pytest.approx(stats.norm.pdf(boundaries, 1, 2))


@pytest.mark.parametrize("model", [sdt.Radar(snr_db=0, swerling=1), sdt.GaussianSignal(snr_db=0, samples=2)])
def test_the_curve_against_snr_spans_its_rise(ax, model):
    plots.hit_rate_against_snr(ax, model, false_alarm_rate=1e-6)
    snr, hit = ax.lines[0].get_data()
    assert hit == pytest.approx(1e-6 ** (1 / (1 + 10 ** (snr / 10))))
    left, right = np.interp(ax.get_xlim(), snr, hit)
    assert 1e-5 < left < 0.01 < 0.99 < right < 0.9999


def test_traces_show_two_trials_and_the_threshold():
    axes = Figure().subplots(3)
    plots.traces(axes, sdt.Envelope(snr_db=20, waveform="chirp"), false_alarm_rate=1e-6)
    noise, signal, threshold = (line.get_ydata()[-1] for line in axes[2].lines)
    assert noise < threshold < signal
    assert threshold == pytest.approx(np.log(1e6))
    assert [len(ax.lines[0].get_xdata()) for ax in axes[:2]] == [52, 52]


def test_unsupported_model_is_rejected(ax):
    with pytest.raises(sdt.InputError, match="waveform"):
        plots.traces([ax] * 3, sdt.Radar(snr_db=1))
    with pytest.raises(sdt.InputError, match="snr_db"):
        plots.hit_rate_against_snr(ax, sdt.Laplace(shift=1), false_alarm_rate=0.1)
