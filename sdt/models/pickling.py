"""Pickles models, including those that the standard pickler rejects or restores incorrectly."""

import io
import sys
from typing import Any

import cloudpickle  # type: ignore[import-untyped]
from pydantic import BaseModel


class _ModelPickler(cloudpickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        # `Normal.__new__` without arguments returns a StandardNormal, which ignores mu and sigma.
        stats = sys.modules.get("scipy.stats")
        if stats and isinstance(value, stats.Normal):
            return _allocate_instance, (type(value),), vars(value)
        reduction = super().reducer_override(value)
        if reduction is not NotImplemented and isinstance(value, type) and issubclass(value, BaseModel):
            # pydantic keeps every local variable of the function that defined the class, picklable or not.
            attributes, _ = reduction[2]
            attributes["__pydantic_parent_namespace__"] = None
        return reduction


def _allocate_instance(cls: type) -> object:
    return object.__new__(cls)


def pickle_object(value: object) -> bytes:
    """Return bytes for `pickle.loads`. Closures and the classes of scripts and plugin files go by value."""
    for name in list(sys.modules):
        if name.startswith("sdt_plugin_"):
            cloudpickle.register_pickle_by_value(sys.modules[name])
    buffer = io.BytesIO()
    _ModelPickler(buffer).dump(value)
    return buffer.getvalue()
