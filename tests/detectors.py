"""Monte Carlo models that equal an equal-variance Gaussian model with d′ = √2."""

from math import sqrt

from sdt.models.monte_carlo import MonteCarloModel

D_PRIME = sqrt(2)
SAMPLERS = {
    "draw_noise": lambda rng, size: rng.normal(0, 1, (size, 2)),
    "draw_signal": lambda rng, size: rng.normal(1, 1, (size, 2)),
}
RATIO_MODEL = MonteCarloModel(**SAMPLERS, log_likelihood_ratio=lambda x: x.sum(axis=1) - 1)
STATISTIC_MODEL = MonteCarloModel(**SAMPLERS, statistic=lambda x: x.sum(axis=1))
