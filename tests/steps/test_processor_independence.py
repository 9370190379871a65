"""Steps return the same bits natively and on the code paths for a processor without AVX2."""

import os
import pickle
import platform
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from benchmarks.planted_data import make_string_array
from restudy.stats.kernels.negative_binomial import fit_coefficients, fit_dispersions
from restudy.steps.base import Context, Samples, Selection
from restudy.steps.registry import get_step_types

pytestmark = pytest.mark.skipif(
    platform.machine() not in ("x86_64", "AMD64"), reason="The settings name x86-64 features."
)

GENERIC_ENVIRONMENT = {
    "NUMBA_CPU_NAME": "generic",
    "NUMBA_CPU_FEATURES": "",
    "OPENBLAS_CORETYPE": "Nehalem",
    "NPY_DISABLE_CPU_FEATURES": "X86_V3 X86_V4 AVX512_ICL AVX512_SPR",
    "GLIBC_TUNABLES": "glibc.cpu.hwcaps=-AVX2,-FMA",
}
SAMPLE_COUNT, FEATURE_COUNT = 150, 45
CASES = {
    "log": ("log", {"offset": 0.3}),
    "log_cpm": ("log_cpm", {}),
    "standardize": ("standardize", {}),
    "combat": ("combat", {"covariates": ["age"]}),
    "pca": ("pca", {"components": 20}),
    "backward_elimination": ("backward_elimination", {"k": 10, "rounds": 3}),
    "gradient_boosting": ("gradient_boosting", {"trees": 30}),
    "knn": ("knn", {}),
    "nnet": ("nnet", {}),
    "mlp": ("mlp", {"layers": [20], "activation": "tanh", "learning_rate": 0.05}),
    "elastic_net": ("elastic_net", {}),
    "linear_svm": ("svm", {"kernel": "linear"}),
    "rbf_svm": ("svm", {"kernel": "rbf"}),
}
COUNT_STEPS = ("log", "log_cpm")


def create_samples(scale, class_count):
    """Generate tied values and duplicate rows and columns, from integer draws alone."""
    rng = np.random.default_rng(0)
    values = rng.integers(1, 10_000 if scale == "counts" else 30, (SAMPLE_COUNT, FEATURE_COUNT))
    values[100:], values[:, 40:] = values[:50], values[:, :5]
    labels = (values[:, 0] + values[:, 1] > np.median(values) * 2) + values[:, 2] % 5 // 4
    columns = {
        "batch": make_string_array(rng.choice(["a", "b"], SAMPLE_COUNT)),
        "age": make_string_array(values[:, 3] % 7),
    }
    arguments = (
        values.astype(float) if scale == "counts" else values / 7 - 2,
        make_string_array([f"G{index}" for index in range(FEATURE_COUNT)]),
        ("a", "b", "c")[:class_count],
        labels % class_count,
        columns,
        scale,
    )
    return Samples(*arguments, counts=Samples(*arguments))


def compute_outputs():
    outputs = {}
    for case, (name, settings) in CASES.items():
        for class_count in (2,) if name == "backward_elimination" else (2, 3):
            samples = create_samples("counts" if name in COUNT_STEPS else "log2", class_count)
            fitted = get_step_types()[name].model_validate(settings).fit(samples, Context(0))
            output = fitted.ranking if isinstance(fitted, Selection) else fitted.apply(samples)
            outputs.setdefault(case, []).append(output)
    counts = np.ascontiguousarray(create_samples("counts", 2).values.T, dtype=np.int64)
    sizes, starts = np.linspace(0.5, 2, SAMPLE_COUNT), np.full(FEATURE_COUNT, 0.1)
    coefficients, means, leverages, _ = fit_coefficients(counts, sizes, 70, starts, 0.5)
    dispersions, _ = fit_dispersions(counts, means, 70, starts, (1e-8, 10.0), 0.0)
    return {**outputs, "negative_binomial": [coefficients, leverages, dispersions]}


def test_outputs_are_bit_identical():
    generic_output = subprocess.check_output(
        [sys.executable, "-m", "tests.steps.test_processor_independence"],
        cwd=Path(__file__).parents[2],
        env={**os.environ, **GENERIC_ENVIRONMENT},
    )
    native, generic = compute_outputs(), pickle.loads(generic_output)
    differing_cases = [
        case
        for case in native
        if not all(map(np.array_equal, native[case], generic[case], strict=True))
    ]
    assert differing_cases == []


if __name__ == "__main__":
    pickle.dump(compute_outputs(), sys.stdout.buffer)
