"""The shipped study, on generated series from a loopback server and on the real ones."""

from dataclasses import replace

import pytest

from restudy.data.download.file_locator import FileLocator
from restudy.runner.static_check import check_study
from restudy.runner.study_runner import RunSettings, run_study
from restudy.spec.loader import load_study
from restudy.spec.shipped import find_study
from tests.helpers import geo_files
from tests.studies.breast_series import (
    GENES,
    GENES_PER_PHENOTYPE,
    NAMED_GENES,
    write_series,
)
from tests.studies.reduced_study import load_reduced_study

SAMPLE_COUNTS = {"GSE25055": 72, "GSE25065": 36, "GSE32646": 36}


def write_references(study, directory):
    gene_sets = {
        f"PHENOTYPE_{n}": GENES[len(NAMED_GENES) + n * GENES_PER_PHENOTYPE :][:GENES_PER_PHENOTYPE]
        for n in range(3)
    } | {"RESPONSE": [*NAMED_GENES, *GENES[-8:]]}
    gmt = "".join("\t".join([name, "", *genes]) + "\n" for name, genes in gene_sets.items())
    edges = "".join(f"{genes[1]}\t{other}\n" for genes in gene_sets.values() for other in genes[2:])
    for reference in study.references.values():
        path = directory / reference.file
        geo_files.GeoDirectory(path.parent).write_file(
            path.name, edges if reference.kind == "network" else gmt
        )


def test_the_full_study_runs_on_downloaded_files(tmp_path):
    names = {
        series: [f"{series}-{i}" for i in range(size)] for series, size in SAMPLE_COUNTS.items()
    }
    write_series(tmp_path / "ncbi", names)
    study = load_reduced_study("han2021", tmp_path, {"permutations: 1000": "permutations: 50"})
    write_references(study, tmp_path)
    with geo_files.serve_geo_directory(tmp_path / "ncbi") as server:
        results = run_study(study, FileLocator((tmp_path,)), RunSettings(seeds=1, audit=False))
    assert any("GPL570" in request for request in server.requests)

    obtained = {claim.id: claim.obtained for claim in results.claims}
    unchecked = [claim.id for claim in results.claims if claim.verdict == "not_checked"]
    assert unchecked == [claim.id for claim in study.claims if claim.not_checked]
    assert results.cohorts["tnbc"].features == len(GENES)
    assert results.cohorts["tnbc"].samples == obtained["patients"]
    assert obtained["clusters"] == 3
    assert obtained["differential-up"] == pytest.approx(GENES_PER_PHENOTYPE, rel=0.1)
    assert obtained["differential-down"] == pytest.approx(2 * GENES_PER_PHENOTYPE, rel=0.1)
    assert {"GENE1", "GENE61", "GENE121"} <= set(obtained["hubs"])
    assert obtained["score-auc"] > 0.95
    assert obtained["validation-auc"] > 0.9
    assert "RESPONSE" in obtained["hallmarks-up"]


def test_check_finds_that_genes_were_selected_before_the_split():
    audit = check_study(load_study(find_study("han2021")), FileLocator(offline=True)).audit
    selections = {
        f.step: f.repairable for f in audit["selection"].findings if f.kind == "selection"
    }
    assert selections == dict.fromkeys(
        ["differential", "intersect", "panel", "response_score"], True
    )
    assert [f.step for f in audit["nomogram"].findings if not f.repairable] == ["genes"]


def test_the_published_genes_are_scored_on_the_real_series(real_data):
    study = load_study(find_study("han2021"))
    score = study.analyses["score"]
    steps = tuple(node for node in score.steps if node.step.role != "describe")
    study = replace(
        study,
        main="score",
        analyses={"score": replace(score, steps=steps, variants=())},
        claims=tuple(claim for claim in study.claims if claim.id in ("patients", "score-auc")),
        sums=(),
    )
    results = run_study(
        study, FileLocator((real_data,), offline=True), RunSettings(seeds=1, audit=False)
    )

    patients, auc = results.claims
    assert (patients.obtained, results.cohorts["tnbc"].samples) == (181, 155)
    assert auc.obtained == pytest.approx(0.695, abs=0.001)
