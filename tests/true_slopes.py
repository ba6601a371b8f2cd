"""The true slope of an observer's ROC, by brute force on SciPy's densities. It uses nothing from sdt."""

import numpy as np
from scipy import stats


def _compute_log_densities(model, x):
    if model["kind"] == "gaussian":
        return stats.norm.logpdf(x), stats.norm.logpdf(x, model["d_prime"], model.get("sigma", 1))
    if model["kind"] == "poisson":
        return stats.poisson.logpmf(x, model["noise_mean"]), stats.poisson.logpmf(x, model["signal_mean"])
    family = getattr(stats, model["kind"])
    return family.logpdf(x), family.logpdf(x, model["shift"])


def compute_true_slope(model, observer, beta):
    """Return the ratio of signal to noise trials among those whose answer changes at β."""
    effective_log_beta = np.log(observer.get("beta_factor", 1)) + observer.get("beta_exponent", 1) * np.log(
        beta
    )
    if not observer.keys() & {"criterion_noise", "belief"}:
        return np.exp(effective_log_beta)
    x = np.arange(200) if model["kind"] == "poisson" else np.linspace(-25, 25, 2_000_001)
    noise, signal = _compute_log_densities(model, x)
    believed_noise, believed_signal = _compute_log_densities(model | observer.get("belief", {}), x)
    kernel = stats.norm.pdf(
        believed_signal - believed_noise, effective_log_beta, observer.get("criterion_noise", 5e-4)
    )
    return (kernel @ np.exp(signal)) / (kernel @ np.exp(noise))
