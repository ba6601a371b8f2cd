"""What the designs that fit a model share: the choice of fit, its measures, and model comparison."""

from abc import abstractmethod
from functools import cached_property
from typing import ClassVar

import numpy as np

from sdt.config.design import Design
from sdt.config.experiment import Experiment
from sdt.config.unavailable import has_theory
from sdt.designs.criteria import CriterionPlan
from sdt.designs.plan import Estimates
from sdt.errors import InputError
from sdt.fits import Fit
from sdt.fits.catalog import get_family
from sdt.observers.memory import MemoryObserver
from sdt.parameters import ConfigKeyError
from sdt.simulation.execution import Totals

_MEMORY_PARAMETERS = frozendict(dual_process="recollection", mixture="attention")
"""The parameter that each memory model adds to the equal-variance model."""
_EQUAL_VARIANCE_VALUES = frozendict(recollection=0.0, attention=1.0)


class FittedDesign(Design):
    supports_monte_carlo: ClassVar = True

    def validate_experiment(self, experiment: Experiment) -> None:
        try:
            _ = self.fit is None or get_family(self.fit)
        except InputError as error:
            raise ConfigKeyError("design.fit", str(error)) from None


class FittedPlan(CriterionPlan):
    @abstractmethod
    def fit_counts(self, totals: Totals, model: str) -> Fit:
        """Return one fit a run."""

    @property
    def gaussian_parameters(self) -> dict[str, float]:
        """d′ and σ, if the model is Gaussian."""
        d_prime = getattr(self.model, "d_prime", None)
        if d_prime is None or not has_theory(self.model):
            return {}
        # An observer that responds by the likelihood ratio does not depend on the sign of d′.
        d_prime = d_prime if self.experiment.has_fixed_thresholds else abs(d_prime)
        return {"d_prime": d_prime, "sigma": getattr(self.model, "sigma", 1.0)}

    @cached_property
    def decision_rule(self) -> str | None:
        """The fit that matches the observer, lapses and criterion noise aside. None if there is none."""
        if self.observer.detection_rate is not None or self.observer.kind == "high_threshold":
            return "one_high_threshold"
        if isinstance(self.observer, MemoryObserver) and self.observer.kind in _MEMORY_PARAMETERS:
            return self.observer.kind
        if not self.gaussian_parameters:
            return None
        # Participants whose σ varies about 1 must share one fit.
        has_varying_sigma = self.experiment.group and self.experiment.group.sd.get("model.sigma")
        if self.gaussian_parameters["sigma"] == 1 and not has_varying_sigma:
            return "equal_variance"
        believes_equal_variance = self.observer.belief and getattr(self.responder.belief, "sigma", 1) == 1
        has_one_threshold = self.experiment.has_fixed_thresholds or believes_equal_variance
        return "unequal_variance" if has_one_threshold else "proper_binormal"

    @property
    def generating_model(self) -> str | None:
        observer, rule = self.observer, self.decision_rule
        has_own_fit = rule in ("one_high_threshold", *_MEMORY_PARAMETERS)
        if observer.lapse_rate or not (observer.uses_likelihood_ratio or has_own_fit):
            return None
        if rule in ("unequal_variance", "proper_binormal") and observer.criterion_noise:
            return None
        return None if rule == "proper_binormal" and observer.belief else rule

    @property
    def true_parameters(self) -> dict[str, float]:
        """The true values of the fit's parameters. A memory model's d′ is not that of any other model."""
        rule, fit_model = self.decision_rule, self.fit_model
        if rule == fit_model and rule in _MEMORY_PARAMETERS:
            name = _MEMORY_PARAMETERS[str(rule)]
            return self.gaussian_parameters | {name: getattr(self.observer, name)}
        if (
            fit_model in _MEMORY_PARAMETERS
            and rule == "equal_variance"
            and self.observer.uses_likelihood_ratio
        ):
            return self.gaussian_parameters | dict(_EQUAL_VARIANCE_VALUES)
        has_memory_model = rule in _MEMORY_PARAMETERS or fit_model in _MEMORY_PARAMETERS
        return {} if has_memory_model else self.gaussian_parameters

    @cached_property
    def theory_area(self) -> float | None:
        rule = str(self.decision_rule)
        if rule not in _MEMORY_PARAMETERS:
            return super().theory_area
        parameters = [self.gaussian_parameters["d_prime"], getattr(self.observer, _MEMORY_PARAMETERS[rule])]
        return float(get_family(rule).compute_auc(np.array(parameters)))

    @property
    def fit_theory(self) -> dict[str, float | None]:
        if self.fit_model is None:
            return {}
        theory = self.true_parameters | {
            "auc": self.theory_area,
            "detect_signal": self.responder.observer.detection_rate,
        }
        return {name: theory.get(name) for name in get_family(self.fit_model).measure_names if name != "d_a"}

    def estimate_fit_measures(self, fit: Fit) -> dict[str, Estimates]:
        return {
            name: Estimates(getattr(fit, name), getattr(fit, f"{name}_interval")) for name in self.fit_theory
        }

    def count_best_models(self, totals: Totals) -> dict[str, dict[str, int]]:
        # The two binormal models give nearly the same curve, so only one of them competes.
        binormal = "proper_binormal" if self.generating_model == "proper_binormal" else "unequal_variance"
        models = ["equal_variance", "one_high_threshold", binormal, "two_high_threshold"]
        if self.decision_rule in _MEMORY_PARAMETERS or self.fit_model in _MEMORY_PARAMETERS:
            models.extend(_MEMORY_PARAMETERS)
        if self.fit_model not in (None, "unequal_variance", "proper_binormal", *models):
            models.append(str(self.fit_model))
        fits = [self.fit_counts(totals, model) for model in models]
        best_indices = {
            name: np.argmin([getattr(fit, name) for fit in fits], axis=0) for name in ("aic", "bic")
        }
        return {
            name: {model: int((indices == index).sum()) for index, model in enumerate(models)}
            for name, indices in best_indices.items()
        }
