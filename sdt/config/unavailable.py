"""Placeholders for the parts of a stored result whose classes this process lacks. They hold settings only."""

from typing import Any, ClassVar, NoReturn

from sdt.config.design import Design
from sdt.errors import InputError
from sdt.models.base import Model
from sdt.models.monte_carlo import MonteCarloModel
from sdt.observers.base import Observer
from sdt.parameters import Parameters


class Unavailable(Parameters):
    kind: str

    def get_stored_kind(self) -> str:
        return self.kind

    def reject_call(self, *arguments: Any, **options: Any) -> NoReturn:
        raise InputError(
            f"the class of kind {self.kind!r} is not loaded: load its plugin with sdt.load_plugin"
        )


class UnavailableModel(Unavailable, Model, extra="allow"):
    draw = log_noise_density = log_likelihood_ratio = rates = noise_quantile = Unavailable.reject_call


class UnavailableObserver(Unavailable, Observer, extra="allow"):
    unsupported_keys: ClassVar = ()
    compute_decision_variable = Unavailable.reject_call


class UnavailableDesign(Unavailable, Design, extra="allow"):
    supported_keys: ClassVar = tuple(Design.model_fields)
    create_plan = Unavailable.reject_call


PLACEHOLDERS = frozendict(model=UnavailableModel, observer=UnavailableObserver, design=UnavailableDesign)


def has_theory(model: Model) -> bool:
    """Whether the model's exact ROC can be computed in this process."""
    return not isinstance(model, Unavailable | MonteCarloModel)
