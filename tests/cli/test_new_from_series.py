from pathlib import Path

import numpy as np
import pytest

from restudy.cli.scaffolding.outcome_inference import infer_outcome, rank_outcome_columns
from restudy.spec.loader import parse_study
from tests.helpers.geo_files import (
    GeoDirectory,
    format_series_matrix,
    format_value_table,
    make_accessions,
)

IDS = make_accessions(16)
TITLES = [f"lib{n}" for n in range(16)]
SAMPLES = {sample: {"disease": ["healthy", "asthma"][n % 2]} for n, sample in enumerate(IDS)}
CONSTANT_SAMPLES = {sample: {"organ": "lung"} for sample in IDS}
PROBES = {f"{n}_at": (f"G{n}", str(n + 1)) for n in range(30)}
COUNTS = np.random.default_rng(0).poisson(200, (30, 16))
LOG_VALUES = np.random.default_rng(0).normal(8, 1, (30, 16))


@pytest.fixture
def geo(tmp_path, monkeypatch):
    directory = GeoDirectory(tmp_path / "geo")
    directory.write_platform("GPL96", PROBES)
    monkeypatch.setenv("RESTUDY_DATA", str(directory.root))
    return directory


@pytest.fixture
def create_and_run(run_cli):
    """A function that runs `new` and then its spec, and returns the spec's cohort and text."""

    def run_commands(*arguments):
        result = run_cli("new", "GSE5", *arguments, "--out", "specs/a.yaml")
        assert result.status == 0, result.stderr
        result = run_cli("run", "specs/a.yaml", "--seeds", 1, "--no-audit")
        assert result.status == 0, result.stderr
        text = Path("specs/a.yaml").read_text()
        return parse_study(text).cohorts["patients"], text

    return run_commands


def write_series_without_table(geo, supplements, **fields):
    text = format_series_matrix("GSE5", SAMPLES, titles=TITLES, supplements=supplements)
    lines = "".join(f"!Sample_{key}" + f'\t"{cell}"' * 16 + "\n" for key, cell in fields.items())
    geo.write_matrix("GSE5", text.replace("!Sample_title", f"{lines}!Sample_title"))


def write_values(geo, name, labels, values):
    geo.write_supplement("GSE5", name, format_value_table({"id": list(PROBES)}, labels, values))


def test_negative_missing_and_infinite_intensities_run(geo, create_and_run):
    values = 2**LOG_VALUES - 60
    values[0, :3] = -20, np.nan, -np.inf
    geo.write_series("GSE5", SAMPLES, PROBES, values)
    assert "- log: {floor: 1}\n      - impute\n" in create_and_run()[1]


@pytest.mark.parametrize("fields", [{"type": "RNA"}, {"organism_ch1": "Danio rerio"}])
def test_without_ncbi_counts_a_supplement_is_proposed_even_if_unavailable(geo, run_cli, fields):
    names = ["GSE5_RAW.tar", "GSE5_diff_genes.csv", "GSE5_normalized.txt.gz"]
    write_series_without_table(geo, names, **fields)
    status, stdout, _ = run_cli("new", "GSE5")
    assert (status, "not verified" in stdout) == (0, True)
    assert "[{series: GSE5, supplement: GSE5_normalized.txt.gz}]" in Path("gse5.yaml").read_text()


def test_split_supplements_with_two_columns_per_sample_run(geo, create_and_run):
    names = ["GSE5_first_genes.tsv", "GSE5_second_genes.tsv"]
    write_series_without_table(geo, names)
    for name, part in zip(names, (slice(8), slice(8, 16)), strict=True):
        labels = [f"{title}.{unit}" for unit in ("FPKM", "count") for title in TITLES[part]]
        write_values(geo, name, labels, np.hstack([COUNTS[:, part] / 7, COUNTS[:, part]]))
    cohort, text = create_and_run()
    assert [entry.supplement.file for entry in cohort.geo] == names
    assert cohort.geo[0].supplement.sample_pattern == "{sample}.count"
    assert "log_cpm" in text


@pytest.mark.parametrize("is_supplement", [True, False])
def test_the_outcome_comes_from_a_sample_sheet(geo, create_and_run, is_supplement):
    name = "GSE5_phenotypes.csv" if is_supplement else "outcomes.csv"
    supplements = [name] * is_supplement
    geo.write_series("GSE5", CONSTANT_SAMPLES, PROBES, LOG_VALUES, supplements=supplements)
    text = "sample,relapse\n" + "".join(f"{s},{['no', 'yes'][n % 2]}\n" for n, s in enumerate(IDS))
    geo.write_supplement("GSE5", name, text) if is_supplement else Path(name).write_text(text)
    cohort, _ = create_and_run(*([] if is_supplement else [name]))
    assert (cohort.outcome.column, cohort.outcome.positive) == ("relapse", ("yes",))


def test_classes_in_titles_are_derived(geo, create_and_run):
    titles = [f"lung_{['smoker', 'nonsmoker'][n % 2]}_{n}" for n in range(16)]
    geo.write_series("GSE5", CONSTANT_SAMPLES, PROBES, LOG_VALUES, titles=titles)
    cohort, _ = create_and_run()
    assert list(cohort.derive["title word 2"].cases) == ["nonsmoker", "smoker"]
    assert cohort.outcome.positive == ("smoker",)


def test_the_largest_platform_is_chosen_and_probes_stay_without_its_record(geo, create_and_run):
    for platform, count in (("GPL7", 6), ("GPL8", 16)):
        samples = dict(list(SAMPLES.items())[:count])
        geo.write_series("GSE5", samples, PROBES, LOG_VALUES[:, :count], True, platform=platform)
    assert create_and_run()[0].geo[0].platform == "GPL8"


def test_without_an_outcome_the_candidates_are_listed_and_nothing_is_written(geo, run_cli):
    samples = {sample: {"batch": n % 2, "weight": 50 + n} for n, sample in enumerate(IDS)}
    geo.write_series("GSE5", samples, PROBES, LOG_VALUES)
    status, _, stderr = run_cli("new", "GSE5")
    assert status == 2
    assert "batch (it describes the processing): 0 (8), 1 (8)" in stderr
    assert "weight (too many values)" in stderr
    assert not list(Path().glob("*.yaml"))


def test_an_array_with_only_raw_files_says_what_is_missing(geo, run_cli):
    write_series_without_table(geo, ["GSE5_RAW.tar"], type="RNA", supplementary_file="a.CEL.gz")
    status, _, stderr = run_cli("new", "GSE5")
    assert (status, "no supplement is a table of values (GSE5_RAW.tar)" in stderr) == (2, True)
    assert not list(Path().glob("*.yaml"))


def test_repeated_technical_and_lopsided_columns_lose_to_the_design():
    characteristics = {
        "description": {"Total RNA": 60, "Scanned twice": 60},
        "description 1": {"protocol A": 30, "protocol B": 30},
        "both tissues": {"1": 56, "0": 4},
        "compound": {"aspirin": 30, "vehicle": 30},
    }
    assert rank_outcome_columns(characteristics, ["description"]) == ["compound", "both tissues"]


@pytest.mark.parametrize(
    "counts", [{"1:DECEASED": 30, "0:LIVING": 9}, {"1:Recurred": 30, "0:DiseaseFree": 9}]
)
def test_a_status_with_a_code_prefix_has_the_event_as_positive(counts):
    assert infer_outcome({"STATUS": counts}, None, None).positive == (next(iter(counts)),)


def test_a_class_in_parentheses_is_derived(geo, create_and_run):
    lines = [f"Score {n % 4} ({['Flare', 'No flare'][n % 2]})." for n in range(16)]
    geo.write_series("GSE5", CONSTANT_SAMPLES, PROBES, LOG_VALUES, descriptions=lines)
    outcome = create_and_run()[0].outcome
    assert (outcome.column, outcome.positive) == ("description phrase", ("Flare",))


def test_tables_with_annotation_columns_and_two_sample_types_per_patient_run(run_cli):
    patients = [f"TCGA-Q1-A{n}X" for n in range(8)]
    labels = [f"{patient}-{code}" for code in ("11A", "01A") for patient in patients]
    columns = {"gene": list(PROBES), "type": ["coding"] * 30, "strand": ["+"] * 30}
    Path("values.tsv").write_text(format_value_table(columns, labels, COUNTS))
    rows = [f"{patient},{['Alive', 'Dead'][n % 2]}\n" for n, patient in enumerate(patients)]
    Path("clinical.csv").write_text("".join(["patient,vital_status\n", *rows]))
    assert run_cli("new", "clinical.csv", "values.tsv", "--out", "a.yaml").status == 0
    assert '{file: values.tsv, sample_pattern: "{sample}-01A"}' in Path("a.yaml").read_text()
    assert run_cli("run", "a.yaml", "--seeds", 1, "--no-audit").status == 0


def test_of_equivalent_columns_the_one_with_short_labels_is_preferred():
    sentence = "Bone marrow of a newly diagnosed patient who later had "
    characteristics = {
        "source_name": {f"{sentence}remission": 9, f"{sentence}failure": 8},
        "description": {"remission": 9, "failure": 8},
    }
    assert rank_outcome_columns(characteristics)[0] == "description"
