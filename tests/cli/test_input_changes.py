"""Which edits to a study's files leave two runs comparable."""

import json
from pathlib import Path

import pandas as pd
import pytest

import restudy
from restudy.data.genes.reference_files import GENE_INFO_SPEC
from restudy.report.diff.baseline_lookup import compare_with_baseline
from restudy.report.diff.comparison import compare_results
from restudy.report.store import serialize_results
from tests.helpers.small_study import permute_labels, replace_in_file


def run_without_audit(spec_path, **options):
    return restudy.run(
        spec_path, offline=True, audit=False, data=spec_path.parent, **options
    ).results


def edit_table(path, transform, **options):
    transform(pd.read_csv(path, index_col=0)).to_csv(path, **options)


def save_results(results, path):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(serialize_results(results))


def test_fingerprints_ignore_format_order_and_unused_characteristics(spec_path):
    baseline = run_without_audit(spec_path)
    edit_table(
        spec_path.with_name("expr.csv"),
        lambda table: table.iloc[::-1, ::-1],
        sep=";",
        lineterminator="\r\n",
        compression="gzip",
    )
    edit_table(spec_path.with_name("clinical.csv"), lambda t: t[::-1].assign(arm="C", note="x"))
    rerun = run_without_audit(spec_path)
    assert rerun.provenance.cohort_fingerprints == baseline.provenance.cohort_fingerprints
    comparison = compare_results(baseline, rerun)
    assert not (comparison.has_drift or comparison.unchecked_reason)
    replace_in_file(spec_path, "top_features: {k: 5}", "keep_features: {names: [G1]}")
    assert compare_results(baseline, run_without_audit(spec_path)).has_drift


@pytest.mark.parametrize(
    ("file_name", "transform", "expected"),
    [
        ("expr.csv", lambda table: table.assign(S03=table["S03"] + 0.001), "values"),
        ("expr.csv", lambda table: table.rename(index={"G7": "H7"}), "features"),
        ("clinical.csv", lambda table: table[1:], "samples"),
        ("clinical.csv", lambda table: table.assign(arm=["A", "B"] * 20), "characteristic 'arm'"),
    ],
)
def test_the_changed_component_is_named(spec_path, file_name, transform, expected):
    replace_in_file(spec_path, "{test: 0.3}", "{test: 0.3, balance: [arm]}")
    baseline = run_without_audit(spec_path)
    edit_table(spec_path.with_name(file_name), transform)
    assert compare_results(baseline, run_without_audit(spec_path)).incomparable_reason == (
        f"The inputs differ in cohort 'patients': {expected}. Changed files: {file_name}."
    )


def test_permuted_labels_exit_with_2_until_accepted(run_cli, spec_path):
    save_results(run_without_audit(spec_path), "a/small/results.json")
    permute_labels(spec_path.parent)
    save_results(run_without_audit(spec_path), "b/small/results.json")
    status, _, stderr = run_cli("diff", "a", "b")
    assert status == 2
    assert "cohort 'patients': outcome" in stderr
    assert "--save-baseline" in stderr
    assert "baseline saved" in run_cli("diff", "a", "b", "--save-baseline").stdout
    edit_table(spec_path.with_name("clinical.csv"), lambda table: table[::-1])
    save_results(run_without_audit(spec_path), "b/small/results.json")
    status, stdout, _ = run_cli("diff", "a", "b")
    assert (status, "no drift" in stdout) == (0, True)


def test_data_that_only_one_run_had_are_named(spec_path):
    baseline = run_without_audit(spec_path)
    spec_path.with_name("expr.csv").unlink()
    reason = compare_results(
        baseline, run_without_audit(spec_path, allow_missing=True)
    ).incomparable_reason
    assert "values unavailable to the rerun" in reason


def test_different_content_from_the_same_files_is_drift(spec_path):
    baseline = run_without_audit(spec_path)
    replace_in_file(spec_path, "positive: pCR, negative: RD", "positive: RD, negative: pCR")
    rows = compare_results(baseline, run_without_audit(spec_path)).rows
    assert [r.note for r in rows if r.kind == "cohort"] == ["its content changed: outcome"]


def test_fingerprints_cover_only_the_used_entries_of_a_reference(spec_path):
    gene_info = spec_path.parent / GENE_INFO_SPEC.file
    gene_info.parent.mkdir(parents=True)
    gene_info.write_text("9606\t1\tG1\t-\tOLD1\t-\n9606\t2\tG2\t-\tOLD2\t-\n")
    network = spec_path.with_name("edges.tsv")
    network.write_text("G1\tG3\nG3\tG4\n")
    replace_in_file(
        spec_path, "analyses:", "references: {ppi: {kind: network, file: edges.tsv}}\nanalyses:"
    )
    steps = "genes: {symbols: [OLD1, G3, G4]}\n      - hubs: {network: ppi}"
    replace_in_file(spec_path, "top_features: {k: 5}", steps)
    baseline = run_without_audit(spec_path)
    replace_in_file(gene_info, "OLD2", "OLD2|OLDER2")
    network.write_text("G4,G3\r\nG1,G3\r\n")
    assert not compare_results(baseline, run_without_audit(spec_path)).unchecked_reason
    gene_info.write_text("9606\t1\tG1\t-\t-\t-\n9606\t2\tG2\t-\tOLD1\t-\n")
    network.write_text("G1\tG4\n")
    reason = compare_results(baseline, run_without_audit(spec_path)).incomparable_reason
    assert "reference 'ppi'" in reason
    assert "reference 'gene_info'" in reason


def test_a_baseline_with_only_checksums_matches_identical_files(spec_path, tmp_path):
    def save_without_fingerprints(path):
        save_results(run_without_audit(spec_path), path)
        stored = json.loads(path.read_text())
        for key in ("cohort_fingerprints", "reference_fingerprints"):
            del stored["provenance"][key]
        path.write_text(json.dumps(stored))

    report_directory = tmp_path / "report"
    save_without_fingerprints(report_directory / "results.json")
    assert not compare_with_baseline(
        report_directory, run_without_audit(spec_path)
    ).unchecked_reason
    permute_labels(spec_path.parent)
    assert (
        "checksums only"
        in compare_with_baseline(report_directory, run_without_audit(spec_path)).unchecked_reason
    )
    save_without_fingerprints(report_directory / "baselines" / "0123456789ab.json")
    comparison = compare_with_baseline(report_directory, run_without_audit(spec_path))
    assert not (comparison.has_drift or comparison.unchecked_reason)
