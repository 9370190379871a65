"""The shipped spec: on generated files in its series' layouts, and on the real characteristics."""

from dataclasses import replace

import numpy as np
import pytest

from restudy.data.download.file_locator import FileLocator
from restudy.runner.study_runner import RunSettings, run_study
from restudy.spec.loader import load_study, parse_study
from restudy.spec.shipped import find_study
from restudy.steps.selection.count_tests import Deseq2
from tests.helpers.geo_files import (
    GeoDirectory,
    format_value_table,
    make_accessions,
    serve_geo_directory,
)
from tests.helpers.required_packages import skip_without_packages

SPEC_PATH = find_study("lamprou2026")
SUPPLEMENT = "GSE240671_raw_count_all_libraries.csv.gz"
UP_GENES = [
    "BRCA2", "E2F3", "H1-1", "LYZ", "MKI67", "MED1", "PITPNB", "SLAMF7", "ANKRD22", "USP12",
    "EMBP1",
]  # fmt: skip
DOWN_GENES = ["ZNF17", "CTSF", "FARP2", "ANTKMT", "ODAD4", "MISP3"]
SYMBOLS = [*UP_GENES, *DOWN_GENES, *(f"GENE{number}" for number in range(300))]
ENTREZ_IDS = list(range(1, len(SYMBOLS) + 1))
ENSEMBL_IDS = [f"ENSG{number:011}" for number in ENTREZ_IDS]


def simulate_counts(is_responder, rng):
    """Return counts, shape (genes, samples). Only the signature's genes differ by response."""
    log2_fold_changes = np.zeros(len(SYMBOLS))
    log2_fold_changes[: len(UP_GENES) + len(DOWN_GENES)] = [2] * len(UP_GENES) + [-2] * len(
        DOWN_GENES
    )
    means = np.geomspace(2000, 50, len(SYMBOLS))[:, None] * 2 ** np.outer(
        log2_fold_changes, is_responder
    )
    return rng.poisson(rng.gamma(2, means / 2))


def write_discovery(mirror, rng):
    ids, is_responder = make_accessions(222), np.arange(222) < 80
    names = [f"BA{number:05}" for number in range(222)]
    samples = {
        sample: {"her2 receptor status": "N", "response to nac": "pCR" if pcr else "RD"}
        for sample, pcr in zip(ids, is_responder, strict=True)
    }
    titles = [f"{name}: S16-{max(number, 1)}" for number, name in enumerate(names)]
    mirror.write_series(
        "GSE163882", samples, platform="GPL18573", titles=titles, descriptions=names
    )
    # NCBI's table omits some samples.
    mirror.write_ncbi_counts(
        "GSE163882", ENTREZ_IDS, ids[:218], simulate_counts(is_responder[:218], rng)
    )


def write_validation(mirror, rng):
    burden = np.repeat(["no", "extensive", "moderate", "minimal"], [37, 25, 37, 23])
    names = [f"library_{number}" for number in range(122)]
    samples = {
        sample: {
            "timing biopsies": "pre-surgery",
            "patient id": f"R{number}_UCL",
            "molecular category": ("TNBC", "HER2+_HR+", "Luminal B")[number % 3],
            "rcb category": f"{burden[number]} residual disease",
            "sequencing batch": f"batch_{number % 3}",
        }
        for number, sample in enumerate(make_accessions(122, first=5001))
    }
    mirror.write_series(
        "GSE240671", samples, platform="GPL24676", descriptions=names, supplements=[SUPPLEMENT]
    )
    annotation = {
        "Name": SYMBOLS,
        "Chromosome": [1] * len(SYMBOLS),
        "Region": [f"{number}000..{number}900" for number in ENTREZ_IDS],
        "Identifier": ENSEMBL_IDS,
    }
    table = format_value_table(annotation, names[::-1], simulate_counts(burden[::-1] == "no", rng))
    mirror.write_supplement("GSE240671", SUPPLEMENT, table)


def select_analyses(study, is_selected):
    """Return `study` with only the analyses that satisfy `is_selected`, and their claims."""
    analyses = {name: study.analyses[name] for name in study.analyses if is_selected(name)}
    claims = [
        claim.model_copy(update={"stand_in": ""})
        for claim in study.claims
        if claim.of.partition(".")[0] in (*analyses, "cohorts")
    ]
    # One analysis holds every choice that has alternatives.
    analyses |= {n: replace(analyses[n], variants=()) for n in analyses if n != "calibrated"}
    return replace(study, analyses=analyses, claims=tuple(claims), sums=(), main="")


def test_the_papers_analyses_run_on_downloaded_files(tmp_path):
    skip_without_packages(Deseq2)
    mirror, rng = GeoDirectory(tmp_path), np.random.default_rng(0)
    mirror.write_gene_info(zip(ENTREZ_IDS, SYMBOLS, [()] * len(SYMBOLS), ENSEMBL_IDS, strict=True))
    write_discovery(mirror, rng)
    write_validation(mirror, rng)
    full_study = parse_study(SPEC_PATH.read_text("utf-8").replace("folds: 10", "folds: 3"))
    # Gene sets do not come from NCBI.
    study = select_analyses(
        full_study, lambda name: full_study.analyses[name].cohort in ("discovery", "validation")
    )
    with serve_geo_directory(tmp_path) as server:
        stand_ins = [name for name, cohort in study.cohorts.items() if cohort.stand_in]
        cohorts = {name: study.cohorts[name] for name in study.cohorts if name not in stand_ins}
        results = run_study(
            replace(study, cohorts=cohorts), FileLocator(), RunSettings(seeds=1, audit=False)
        )

    assert any("rnaseq_counts" in request for request in server.requests)
    claims = {claim.id: claim for claim in results.claims}
    assert [name for name, claim in claims.items() if claim.obtained is None] == []
    assert claims["patients"].obtained == 218
    assert claims["validation-patients"].obtained == 62
    assert set(claims["signature"].obtained) == {*UP_GENES, *DOWN_GENES}
    assert set(claims["signature-down"].obtained) == set(DOWN_GENES)
    assert set(claims["same-direction-up"].obtained) == set(UP_GENES)
    assert claims["holdout-positives"].obtained == 28
    assert claims["uncalibrated-auc"].obtained > 0.9
    assert [other.obtained > 0.9 for other in claims["validation-auc"].alternatives] == [True] * 4


@pytest.fixture
def results_without_models(real_data):
    study = select_analyses(load_study(SPEC_PATH), lambda name: name == "pathways")
    cohorts = {name: cohort for name, cohort in study.cohorts.items() if not cohort.stand_in}
    locator = FileLocator((real_data,), offline=True)
    return run_study(
        replace(study, cohorts=cohorts), locator, RunSettings(seeds=1, allow_missing=True)
    )


def test_table_3_and_the_cohort_checks_need_no_counts(results_without_models):
    table = {c.id: c for c in results_without_models.claims if c.id.startswith("table3")}
    mismatch = table.pop("table3-breast-combined_score")
    assert (mismatch.verdict, round(mismatch.obtained, 2)) == ("differs", 91.07)
    assert [(c.verdict, c.qualified) for c in table.values()] == [("reproduced", False)] * 13

    cohorts = results_without_models.cohorts
    assert (cohorts["discovery"].samples, cohorts["discovery"].patients) == (222, 213)
    assert (cohorts["validation"].samples, cohorts["validation"].patients) == (62, 52)
    obtained = {claim.id: claim.obtained for claim in results_without_models.claims}
    subtypes = ("TNBC", "HER2", "luminal")
    assert [obtained[f"validation-pcr-subtypes-{name}"] for name in subtypes] == [14, 18, 5]
    confounded = {f.step for f in results_without_models.cohort_findings if f.kind == "confounding"}
    assert {"timing biopsies", "sequencing batch"} <= confounded
