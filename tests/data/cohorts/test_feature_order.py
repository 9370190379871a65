import pandas as pd

from tests.helpers.in_memory_studies import (
    TABLE_COHORT,
    build_spec_text,
    run_spec_text,
    write_tables,
)

STEPS = "[{top_features: {k: 20}}, {split: {test: 0.3}}, {random_forest: {trees: 10}}]"


def test_results_do_not_depend_on_the_order_of_features_in_the_file(tmp_path):
    write_tables(tmp_path)
    table = pd.read_csv(tmp_path / "expr.csv", index_col=0, dtype=str)
    results = []
    for layout in (table, table.iloc[:, ::-1], table.T.sample(frac=1, random_state=0)):
        layout.to_csv(tmp_path / "expr.csv")
        result = run_spec_text(build_spec_text(STEPS, TABLE_COHORT), tmp_path, seeds=2, audit=True)
        results.append(result.model_dump(include={"analyses", "audit"}))
    assert "random_features" in results[0]["audit"]["a"]["baselines"]
    assert results[0] == results[1] == results[2]
