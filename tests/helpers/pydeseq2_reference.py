"""Unmodified pydeseq2, as the reference for the compiled backend."""

import pandas as pd
from pydeseq2.dds import DeseqDataSet
from pydeseq2.ds import DeseqStats


def run_pydeseq2(counts, labels):
    """Return the results table for class 1 against class 0. `counts` is (samples, genes)."""
    table = pd.DataFrame(counts).rename(index=str, columns=str)
    groups = pd.DataFrame({"group": labels.astype(str)}, table.index)
    data = DeseqDataSet(counts=table, metadata=groups, design="~group", n_cpus=1, quiet=True)
    data.deseq2()
    tests = DeseqStats(data, ["group", "1", "0"], n_cpus=1, quiet=True)
    tests.summary()
    return tests.results_df
