"""The built-in models, by kind."""

from typing import TYPE_CHECKING

from sdt.registry import Registry

if TYPE_CHECKING:
    from sdt.models.base import Model

MODELS: Registry[Model] = Registry(
    "model",
    {
        "cfar": "sdt.models.radar.cfar:Cfar",
        "energy": "sdt.models.energy:Energy",
        "envelope": "sdt.models.matched_filter:Envelope",
        "gaussian": "sdt.models.gaussian:Gaussian",
        "gaussian_signal": "sdt.models.energy:GaussianSignal",
        "laplace": "sdt.models.location:Laplace",
        "logistic": "sdt.models.location:Logistic",
        "matched_filter": "sdt.models.matched_filter:MatchedFilter",
        "orthogonal": "sdt.models.orthogonal:Orthogonal",
        "pair": "sdt.models.pair:DistributionPair",
        "poisson": "sdt.models.poisson:Poisson",
        "radar": "sdt.models.radar.detectors:Radar",
    },
)
