"""Sampling of a search's candidates with Optuna's tree-structured Parzen estimator."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from restudy.steps.composite.candidates import ParameterSource, format_parameter_name, get_setting
from restudy.steps.protocol import Node

if TYPE_CHECKING:
    from optuna import Trial


def sample_with_optuna(
    run_trial: Callable[[ParameterSource], float], trial_count: int, maximize: bool, seed: int
) -> None:
    """Call `run_trial` `trial_count` times, with parameters that follow its earlier scores."""
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    sampler = optuna.samplers.TPESampler(
        seed=seed,
        # Optuna 4's defaults. The other arguments that affect sampling are deprecated.
        n_startup_trials=10,
        n_ei_candidates=24,
        multivariate=False,
        group=False,
        constant_liar=False,
    )
    study = optuna.create_study(direction="maximize" if maximize else "minimize", sampler=sampler)
    study.optimize(
        lambda trial: run_trial(lambda node, setting: _suggest_parameter(trial, node, setting)),
        n_trials=trial_count,
    )


def _suggest_parameter(trial: Trial, node: Node, setting: str) -> Any:
    name = format_parameter_name(node, setting)
    if not setting:
        return trial.suggest_categorical(name, list(node.branches))
    space = node.search[setting]
    if space.low is None or space.high is None:
        return trial.suggest_categorical(name, list(range(len(space.values))))
    if isinstance(get_setting(node.step, setting), int):
        # `suggest_int` gives TPE tied values, whose order after its unstable sort, and so every
        # later trial, depends on the processor.
        low, high = int(space.low), int(space.high)
        value = trial.suggest_float(name, low - 0.5, high + 0.5, log=space.log)
        return min(max(round(value), low), high)
    return trial.suggest_float(name, space.low, space.high, log=space.log)
