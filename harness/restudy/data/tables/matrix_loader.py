"""Loads a feature table as a cached matrix, with its scale resolved and its genes named."""

from dataclasses import replace

from restudy.data.download.file_locator import LocatedFile
from restudy.data.feature_matrix import FeatureMatrix, get_or_compute_matrix
from restudy.data.formats.table_reader import read_cell_grid
from restudy.data.genes.annotation import AnnotationLocator
from restudy.data.joins.sample_archive import is_tar_archive, read_sample_archive
from restudy.data.matrix_validation import make_feature_names_unique, validate_finite_values
from restudy.data.tables.feature_table import (
    FeatureTableRequest,
    read_feature_table,
)
from restudy.data.value_scale import resolve_scale
from restudy.spec.schema.cohort_spec import GeneRule, LoadSettings


class MatrixLoader(AnnotationLocator):
    """Loads the matrices of one cohort, and collects the file records and notes."""

    def load_table(
        self,
        file: LocatedFile,
        request: FeatureTableRequest,
        settings: LoadSettings,
        rule: GeneRule | None,
        requires_genes: bool = True,
    ) -> FeatureMatrix:
        """Return the matrix in `file`. With `requires_genes`, missing gene_info is an error."""
        name = file.path.name
        self.files.append(file.record)
        annotation = self.locate_gene_annotation(rule, requires_genes)
        request = replace(request, use_stable_ids=annotation.resolves_ids)

        def compute_matrix() -> FeatureMatrix:
            if is_tar_archive(file.path):
                matrix = read_sample_archive(file.path, request)
            else:
                matrix = read_feature_table(read_cell_grid(file.path, request.layout), request)
            validate_finite_values(name, matrix)
            matrix = resolve_scale(name, matrix, settings.scale, settings.convert_to)
            return make_feature_names_unique(name, annotation.name_genes(name, matrix))

        inputs = (file.record, annotation.key, settings.scale, settings.convert_to)
        return get_or_compute_matrix(("table", name, inputs, request), compute_matrix)
