"""Theory, and drawing from each model."""

import numpy as np
from harness import Case, External
from scipy import stats

import sdt


def create_hit_rate_case(pulses):
    def build_calls(size):
        snr = np.linspace(-10, 15, size)
        return lambda: sdt.radar_hit_rate(snr_db=snr, false_alarm_rate=1e-6, pulses=pulses), {
            "sdr.p_d": External("sdr", "sdr.p_d(snr, 1e-6, n_nc=pulses)", snr=snr, pulses=pulses)
        }

    return Case(f"Swerling 0 hit rates, {pulses} pulses", build_calls, 1000, target=200)


def build_required_snr_calls(size):
    hit = np.linspace(0.05, 0.995, size)
    return lambda: sdt.required_snr_db(hit_rate=hit, false_alarm_rate=1e-6, pulses=10), {
        "sdr.min_snr": External("sdr", "sdr.min_snr(hit, 1e-6, n_nc=10)", hit=hit)
    }


def build_radar_roc_calls(size):
    rate, model = np.geomspace(1e-12, 0.9, size), sdt.Radar(snr_db=2, pulses=16)
    return lambda: model.roc(false_alarm_rate=rate), {
        "scipy.stats, hit rates only": lambda: stats.ncx2.sf(stats.chi2.isf(rate, 32), 32, 32 * 10**0.2)
    }


def build_gaussian_roc_calls(size):
    beta, model = np.geomspace(1e-3, 1e3, size), sdt.Gaussian(d_prime=1.5)

    def compute_with_scipy():
        threshold = np.log(beta) / 1.5 + 0.75
        return stats.norm.sf(threshold), stats.norm.sf(threshold - 1.5), stats.norm.cdf(threshold - 1.5)

    return lambda: model.roc(beta=beta), {"scipy.stats": compute_with_scipy}


def build_likelihood_ratio_calls(size):
    model = sdt.Radar(snr_db=2, pulses=16)
    total = model.draw(np.random.default_rng(1), size, signal=True)
    return lambda: model.log_likelihood_ratio(total), {
        "scipy.stats": lambda: (
            stats.ncx2.logpdf(2 * total, 32, 32 * 10**0.2) - stats.chi2.logpdf(2 * total, 32)
        )
    }


def create_threshold_case(swerling):
    def build_calls(size):
        model, log_beta = sdt.Radar(snr_db=0, pulses=30, swerling=swerling), np.linspace(-2, 12, size)
        return lambda: model.threshold(log_beta), {}

    return Case(f"Thresholds by ln β, Swerling {swerling}", build_calls, 10_000)


def create_draw_case(name, model, floor, size=2**17):
    """`floor(rng, size)` draws the random numbers that a signal trial needs, and does nothing with them."""

    def build_calls(size):
        rng = np.random.Generator(np.random.SFC64(1))
        return lambda: model.statistic(model.draw(rng, size, signal=True)), {
            "its random numbers": lambda: floor(rng, size)
        }

    return Case(f"Signal trials, {name}", build_calls, size, target=1 / 3)


def create_normal_sampler(numbers_per_trial):
    return lambda rng, size: rng.standard_normal(size * numbers_per_trial)


CASES = [
    create_hit_rate_case(10),
    create_hit_rate_case(100),
    Case("Required SNR, 10 pulses", build_required_snr_calls, 1000, target=200),
    Case("Radar ROC by false-alarm rate", build_radar_roc_calls, 10_000),
    Case("Gaussian ROC by β", build_gaussian_roc_calls, 100_000),
    Case("Radar likelihood ratios", build_likelihood_ratio_calls, 100_000, target=2),
    *(create_threshold_case(swerling) for swerling in (0, 3, 4)),
    create_draw_case("unequal variance", sdt.Gaussian(d_prime=1, sigma=1.3), create_normal_sampler(1)),
    create_draw_case(
        "Swerling 0", sdt.Radar(snr_db=0, pulses=10), lambda rng, n: rng.noncentral_chisquare(20, 20, n)
    ),
    create_draw_case(
        "Swerling 4",
        sdt.Radar(snr_db=0, pulses=10, swerling=4),
        lambda rng, n: rng.noncentral_chisquare(20, rng.standard_gamma(20, n)),
    ),
    create_draw_case("CFAR", sdt.Cfar(snr_db=10, reference_cells=16), lambda rng, n: rng.f(2, 32, n)),
    create_draw_case(
        "one of 64", sdt.Orthogonal(snr_db=8, signals=64), create_normal_sampler(64), size=2**14
    ),
    create_draw_case("Poisson", sdt.Poisson(noise_mean=2, signal_mean=6), lambda rng, n: rng.poisson(6, n)),
    create_draw_case("Laplace", sdt.Laplace(shift=1), lambda rng, n: rng.laplace(size=n)),
    create_draw_case(
        "10 chirps of 52 samples",
        sdt.Radar(snr_db=0, pulses=10, waveform="chirp"),
        create_normal_sampler(1040),
        size=500,
    ),
    create_draw_case(
        "1,000 pulses one by one",
        sdt.Radar(snr_db=-10, pulses=1000, swerling=2, waveform=[1]),
        lambda rng, n: (rng.standard_normal(2000 * n), rng.standard_exponential(1000 * n)),
        size=100,
    ),
    create_draw_case(
        "a SciPy pair that is not monotonic",
        sdt.DistributionPair(noise=stats.norm(), signal=stats.t(5, 1)),
        lambda rng, n: rng.standard_t(5, n),
    ),
]
