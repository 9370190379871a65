"""Rerun published biomarker papers, check their numbers and audit them for leakage."""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.2.0"
__all__ = ["Report", "audit_pipeline", "check", "check_step", "load", "read", "run"]

if TYPE_CHECKING:
    from restudy.api import Report, audit_pipeline, check, load, read, run
    from restudy.steps.contract import check_step
else:

    def __getattr__(name: str) -> object:
        # Imported lazily, so that the command line and the pytest plugin start without pandas.
        if name not in __all__:
            raise AttributeError(f"module 'restudy' has no attribute '{name}'")
        module_name = "restudy.steps.contract" if name == "check_step" else "restudy.api"
        return getattr(import_module(module_name), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
