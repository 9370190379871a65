"""Loads the values of a GEO series, from its own table or from a supplement."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from restudy.data.download.file_locator import FileLocator
from restudy.data.feature_matrix import (
    FeatureMatrix,
    get_or_compute_matrix,
)
from restudy.data.genes.annotation import Assay
from restudy.data.genes.species import HUMAN
from restudy.data.geo.parsers import (
    read_series_values,
)
from restudy.data.geo.sample_names import build_name_mappings
from restudy.data.geo.series import (
    GeoSeries,
    has_embedded_values,
    locate_platform_table,
    locate_value_table,
)
from restudy.data.matrix_validation import make_feature_names_unique, validate_finite_values
from restudy.data.tables.feature_table import FeatureTableRequest
from restudy.data.tables.matrix_loader import MatrixLoader
from restudy.data.value_scale import resolve_scale
from restudy.errors import MissingDataError
from restudy.spec.schema.cohort_spec import CohortSpec, GeneRule
from restudy.spec.schema.file_specs import TableLayout


def load_series_values(
    series: GeoSeries, cohort_spec: CohortSpec, loader: MatrixLoader
) -> FeatureMatrix:
    """Return the series' matrix, which has no features for a partial copy with an empty table."""
    spec = series.spec.model_copy(
        update={
            "scale": series.spec.scale or ("counts" if series.spec.counts else cohort_spec.scale),
            "convert_to": series.spec.convert_to or cohort_spec.convert_to,
        }
    )
    rule, requires_genes = cohort_spec.genes or GeneRule(), cohort_spec.genes is not None
    series = replace(series, spec=spec)
    loader = replace(loader, assay=describe_assay(series, loader.locator))
    if file := locate_value_table(series, loader.locator):
        samples_by = spec.supplement.samples_by if spec.supplement else None
        request = FeatureTableRequest(
            build_name_mappings(series.listing, series.record, samples_by),
            spec.supplement or TableLayout(),
            cohort_spec.missing,
        )
        return loader.load_table(file, request, spec, rule, requires_genes)
    matrix = _load_embedded_values(series, rule, requires_genes, loader, cohort_spec.missing)
    if not matrix.features and series.file.record.fidelity != "partial":
        supplements = ", ".join(series.record.get_supplement_names()) or "none"
        raise MissingDataError(
            f"{series.listing.label} has an empty table of values, as RNA-seq series do. Give the "
            f"series `counts: ncbi` or `supplement: FILE`. Its supplements: {supplements}."
        )
    return matrix


def describe_assay(series: GeoSeries, locator: FileLocator) -> Assay:
    """Return the species and the platform of the rows of the table that the spec reads."""
    if series.spec.counts:
        return Assay(HUMAN)  # NCBI aligns the reads to GRCh38.
    has_probes = series.is_microarray if series.spec.supplement else has_embedded_values(series)
    locate_platform = partial(locate_platform_table, series, locator) if has_probes else None
    return Assay(" and ".join(series.organisms) or HUMAN, series.platform, locate_platform)


def _load_embedded_values(
    series: GeoSeries,
    rule: GeneRule,
    requires_genes: bool,
    loader: MatrixLoader,
    missing_codes: Sequence[str],
) -> FeatureMatrix:
    name, spec = series.listing.label, series.spec
    annotation = loader.locate_gene_annotation(
        rule if has_embedded_values(series) else None, requires_genes, rows_are_probes=True
    )

    def compute_matrix() -> FeatureMatrix:
        matrix = read_series_values(series.file.path, series.listing.ids, missing_codes)
        if not matrix.features:
            return matrix
        validate_finite_values(name, matrix)
        matrix = resolve_scale(name, matrix, spec.scale, spec.convert_to, is_microarray=True)
        return annotation.name_genes(name, matrix)

    inputs = (series.file.record, annotation.key)
    key = ("series", name, inputs, spec.scale, spec.convert_to, missing_codes)
    matrix = get_or_compute_matrix(key, compute_matrix)
    return make_feature_names_unique(name, loader.repair_date_symbols(name, matrix))
