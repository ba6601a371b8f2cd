"""Parameters far from the reference tables, against mpmath and against other routes to the same number."""

import mpmath as mp
import numpy as np
import pytest
from scipy import integrate, stats

import sdt


@pytest.fixture(autouse=True)
def set_mpmath_precision():
    with mp.workdps(60):
        yield


def assert_close(actual, exact, relative=1e-9):
    assert actual == pytest.approx(float(exact), rel=relative, abs=0)


@pytest.mark.parametrize("swerling", range(5))
def test_radar_likelihood_ratio_is_the_hypergeometric_function(swerling):
    rng = np.random.default_rng(swerling)
    for _ in range(40):
        n, snr_db = int(10 ** rng.uniform(0, 3.3)), rng.choice([-300, -50, *rng.uniform(-20, 15, 5)])
        total = n * 10 ** rng.uniform(-1.5, 1)
        energy, r = n * mp.mpf(10) ** (mp.mpf(snr_db) / 10), [None, 1, n, 2, 2 * n][swerling]
        if r is None:
            exact = mp.log(mp.hyp0f1(n, energy * total, maxterms=10**6)) - energy
        else:
            series = mp.hyp1f1(r, n, energy / (energy + r) * total, maxterms=10**6)
            exact = mp.log(series) - r * mp.log1p(energy / r)
        assert_close(sdt.Radar(snr_db=snr_db, pulses=n, swerling=swerling).log_likelihood_ratio(total), exact)


@pytest.mark.parametrize("swerling", range(5))
@pytest.mark.parametrize(("snr_db", "pulses"), [(35, 1), (30, 7), (10, 1000), (-15, 100_000), (0, 100_000)])
def test_radar_rates_are_the_integral_of_the_density(swerling, snr_db, pulses):
    """Strong signals put the thresholds beyond the noise distribution, which is a separate code path."""
    model = sdt.Radar(snr_db=snr_db, pulses=pulses, swerling=swerling)
    ends = np.array(sorted([*model.signal_range(1e-9), *model.signal_range(1e-4), *model.signal_range(0.3)]))
    _, hit, miss = model.rates(ends)
    for index in range(5):
        mass = integrate.fixed_quad(lambda x: model.densities(x)[1], *ends[index : index + 2], n=300)[0]
        assert_close(mass, (np.diff(miss) if index < 3 else -np.diff(hit))[index], 1e-8)


def test_envelope_at_60_db_against_the_rice_integral():
    model, energy = sdt.Envelope(snr_db=60), mp.mpf(10) ** 6

    def density(t):
        return mp.exp(-t - energy) * mp.besseli(0, 2 * mp.sqrt(t * energy))

    with mp.workdps(25):
        assert_close(model.rates(np.array(1.01e6))[1], mp.quad(density, mp.linspace(1.01e6, 1.02e6, 8)))
        assert_close(model.rates(np.array(0.99e6))[2], mp.quad(density, mp.linspace(0.98e6, 0.99e6, 8)))


@pytest.mark.parametrize("deviations", [-11, -5, 0, 5, 11])
def test_poisson_tails_at_a_large_mean(deviations):
    mean, count = 4_000_000, 4_000_000 + 2000 * deviations
    side = np.arange(count + 1, count + 20_000) if deviations > 0 else np.arange(count, count - 20_000, -1)
    first = mp.exp(int(side[0]) * mp.log(mean) - mean - mp.loggamma(int(side[0]) + 1))
    ratios = mean / side[1:] if deviations > 0 else side[:-1] / mean
    rates = sdt.Poisson(noise_mean=1, signal_mean=mean).rates(np.array(float(count)))
    assert_close(rates[1 if deviations > 0 else 2], first * (1 + np.cumprod(ratios).sum()))


@pytest.mark.parametrize("snr_db", [-300, -100, -50, 5, 30])
def test_orthogonal_likelihood_ratio_is_the_ratio_of_derivatives(snr_db):
    d, m = mp.sqrt(2 * mp.mpf(10) ** (mp.mpf(snr_db) / 10)), 16
    for x in (-9, -1, 0.5, 3, 12):
        signal = mp.npdf(x - d) * mp.ncdf(x) + (m - 1) * mp.ncdf(x - d) * mp.npdf(x)
        exact = mp.log(signal / (m * mp.npdf(x) * mp.ncdf(x)))
        assert_close(sdt.Orthogonal(snr_db=snr_db, signals=m).log_likelihood_ratio(x), exact)


@pytest.mark.parametrize(
    ("noise", "signal", "closed_form"),
    [
        (stats.norm(), stats.norm(1, 1.7), sdt.Gaussian(d_prime=1, sigma=1.7)),
        (stats.Normal(), stats.Normal(mu=-1, sigma=0.5), sdt.Gaussian(d_prime=-1, sigma=0.5)),
        (stats.norm(1e3, 1e-2), stats.norm(1e3 - 0.02, 1e-2), sdt.Gaussian(d_prime=2)),
        (stats.laplace, stats.laplace(2), sdt.Laplace(shift=2)),
        (stats.logistic(), stats.logistic(2), sdt.Logistic(shift=2)),
        (stats.rayleigh(), stats.rice(2), sdt.Envelope(snr_db=10 * np.log10(2))),
        (stats.chi2(5), stats.ncx2(5, 5), sdt.Energy(snr_db=0, samples=5)),
        (stats.poisson(7), stats.poisson(3), sdt.Poisson(noise_mean=7, signal_mean=3)),
    ],
)
def test_a_scipy_pair_matches_the_closed_form(noise, signal, closed_form):
    pair = sdt.DistributionPair(noise=noise, signal=signal)
    for criteria in (
        {"log_beta": [-50, -2, -0.3, 0, 0.4, 2, 9]},
        {"false_alarm_rate": [1e-9, 0.01, 0.4, 0.9]},
    ):
        actual, exact = pair.roc(**criteria), closed_form.roc(**criteria)
        assert actual.false_alarm_rate == pytest.approx(exact.false_alarm_rate, rel=1e-7, abs=1e-15)
        assert actual.hit_rate == pytest.approx(exact.hit_rate, rel=1e-7, abs=1e-15)
    assert pair.auc() == pytest.approx(closed_form.auc(), abs=1e-6)


def test_a_pair_whose_supports_differ():
    pair = sdt.DistributionPair(noise=stats.uniform(), signal=stats.uniform(0.3))
    assert pair.roc(false_alarm_rate=[0, 0.2, 0.7, 0.9]).hit_rate == pytest.approx([0.3, 0.5, 1, 1])
    assert pair.roc(beta=[0.9, 1]).hit_rate == pytest.approx([1, 0.3])
    assert pair.auc() == pytest.approx(1 - 0.7**2 / 2)


@pytest.mark.parametrize(
    ("noise", "message"),
    [
        ({"name": "gama", "a": 2}, "noise.name: .* Did you mean gamma"),
        ({"name": "gamma"}, "noise.a: this key is required"),
        ({"name": "norm", "scal": 2}, "noise.scal: .* Did you mean scale"),
        ({"name": "norm", "loc": "1"}, "noise.loc: should be a finite number"),
        ({"name": "norm", "scale": -1}, "noise: these are not the parameters"),
        (stats.gamma, "noise: should be a SciPy distribution with its parameters"),
        (stats.poisson(2), "signal: should be discrete"),
    ],
)
def test_invalid_distribution_error_names_the_key(noise, message):
    with pytest.raises(sdt.InputError, match=message):
        sdt.DistributionPair(noise=noise, signal=stats.norm())
