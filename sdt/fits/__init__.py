"""Maximum-likelihood fits of ROC models, meta-d′ and psychometric functions, in batches."""

from sdt.fits.catalog import FIT_MODELS, FITS, FitModel, get_family
from sdt.fits.family import FitFamily
from sdt.fits.fitting import fit_blocks, fit_ratings
from sdt.fits.rate_model import FitParameter
from sdt.fits.result import Fit
from sdt.fits.scores import fit_scores
lazy from sdt.fits.meta_d_prime import MetaDPrimeFit, fit_meta_d_prime
lazy from sdt.fits.psychometric import PsychometricFit, fit_psychometric

__all__ = [
    "FITS",
    "FIT_MODELS",
    "Fit",
    "FitFamily",
    "FitModel",
    "FitParameter",
    "MetaDPrimeFit",
    "PsychometricFit",
    "fit_blocks",
    "fit_meta_d_prime",
    "fit_psychometric",
    "fit_ratings",
    "fit_scores",
    "get_family",
]
