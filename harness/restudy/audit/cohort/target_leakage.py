"""Detects predictors that encode the outcome, and outcomes computed from the predictors."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from restudy.audit.cohort.column_names import matches_word_pattern
from restudy.data.cohorts.cohort import Cohort, SampleMetadata
from restudy.data.tables.sample_columns import resolve_column_name
from restudy.stats.arrays import Bools, Floats, Ints, Texts

MIN_AUC = 0.9
MIN_AUC_STRICT = 0.97
"""For a measurement that could be a true marker, with too few correlated features to show it."""
MIN_GENOME_WIDE_FEATURES = 5000
MAX_OUTLIER_COUNT = 3
MAX_COPY_COUNT = 50
"""A group larger than MAX_OUTLIER_COUNT must consist of codes, or of near-exact copies."""
MIN_COPY_CORRELATION = 0.99
MAX_CANDIDATE_COUNT = 300
"""AUCs are computed for only this many features, those most correlated with the stratum."""
SIGNIFICANCE_LEVEL = 0.01
"""Family-wise, with Bonferroni's correction."""

_SIGNATURE_PATTERN = (
    "pam ?50|dlda ?30|dlda|ggi|genomic grade|oncotype|mammaprint|prosigna|endopredict|blueprint"
    "|intrinsic subtype|tnbc ?type|lehmann|cms|consensus molecular subtype|scmgene|scmod"
    "|set (class|index)|(esr 1|erbb 2) status|(chemosensitivity|rcb 0 i) prediction"
    "|(gene|expression|transcriptomic|mrna|rna) (signature|subtype|cluster|class)"
    "|(nmf|consensus|k ?means) cluster"
)
_INTRINSIC_SUBTYPE_PATTERNS = ("lum(inal)? ?[ab]", "basal|normal like|claudin low")
"""Both must match: staining also assigns luminal A and B, but no basal or normal-like class."""
_VALUE_SUBJECT, _MISSINGNESS_SUBJECT = "`{}` alone", "whether `{}` is missing"


@dataclass(frozen=True)
class TargetLeakage:
    """A feature or a characteristic that separates a stratum of the target too well."""

    feature: str
    auc: float
    """For the stratum that it separates best from the rest, in the better direction."""
    message: str


def detect_target_leakage(cohort: Cohort, columns: Sequence[str] = ()) -> list[TargetLeakage]:
    """Return the features, and those of `columns`, that encode the outcome, by descending AUC.

    Biology changes many features together, so a feature must be an outlier among those of its
    type: measurements, codes or missingness indicators. A patient counts once per stratum.
    """
    columns = [resolve_column_name(name, cohort.metadata.columns, "predictors") for name in columns]
    cohort = _select_independent_samples(cohort, columns)
    metadata, target = cohort.metadata, cohort.metadata.target
    sizes = np.array(list(target.count_strata().values()))
    stratum_indices = np.flatnonzero((sizes >= 2) & (sizes <= len(target) - 2))
    if np.count_nonzero(sizes) == 2:
        # Two strata give the same one-versus-rest test.
        stratum_indices = stratum_indices[-1:]
    if not len(stratum_indices):
        return []
    names = [target.stratum_names[index] for index in stratum_indices]
    masks = target.strata == stratum_indices[:, None]
    detections = [
        *_examine_features(cohort, names, masks),
        *_examine_columns(metadata, columns, names, masks),
    ]
    best_by_feature: dict[str, TargetLeakage] = {}
    for leakage in sorted(detections, key=lambda leakage: -leakage.auc):
        best_by_feature.setdefault(leakage.feature, leakage)
    return list(best_by_feature.values())


def detect_feature_derived_outcome(metadata: SampleMetadata, outcome_column: str) -> str | None:
    """Return a message if the outcome's name or classes imply that it is computed from features."""
    consequence = (
        "A model that predicts it from expression recovers that rule, so its score shows "
        "agreement with the rule and not with anything observed in the patients."
    )
    is_signature = matches_word_pattern(outcome_column, _SIGNATURE_PATTERN)
    if is_signature and not matches_word_pattern(outcome_column, "ihc|fish"):
        return f"The name `{outcome_column}` is that of a call made from expression. {consequence}"
    stratum_names = metadata.target.stratum_names

    def has_stratum(pattern: str) -> bool:
        return any(matches_word_pattern(name, pattern) for name in stratum_names)

    is_subtype = all(map(has_stratum, _INTRINSIC_SUBTYPE_PATTERNS))
    is_clinical = matches_word_pattern(outcome_column, "ihc|surrogate|clinical")
    if (is_subtype or has_stratum(_SIGNATURE_PATTERN)) and not is_clinical:
        return (
            f"The classes of `{outcome_column}` ({', '.join(stratum_names)}) are "
            f"usually assigned from expression. {consequence}"
        )
    return None


def _select_independent_samples(cohort: Cohort, columns: Sequence[str]) -> Cohort:
    """Return each patient's first sample in each stratum, with only these characteristics."""
    metadata = cohort.metadata
    patient_codes = np.unique(metadata.patients, return_inverse=True)[1]
    observations = np.column_stack([patient_codes, metadata.target.strata])
    rows = np.sort(np.unique(observations, axis=0, return_index=True)[1])
    if len(rows) == len(patient_codes):
        return cohort
    subset = SampleMetadata(
        metadata.name,
        metadata.ids[rows],
        metadata.patients[rows],
        metadata.target.take(rows),
        {name: metadata.columns[name][rows] for name in columns},
    )
    return replace(cohort, metadata=subset, values=cohort.values[rows])


def _examine_features(
    cohort: Cohort, stratum_names: Sequence[str], stratum_masks: Bools
) -> Iterator[TargetLeakage]:
    """Test each feature's values and missingness. `stratum_masks` has shape (strata, samples)."""
    from restudy.stats.inference.class_separation import (
        compute_class_correlations,
        compute_rank_sum_p_value,
    )

    is_missing = np.isnan(cohort.values)
    has_missing = is_missing.any(axis=0)
    test_count = (len(cohort.features) + int(has_missing.sum())) * len(stratum_names)
    for subject, features, values in (
        (_VALUE_SUBJECT, cohort.features, cohort.values),
        (_MISSINGNESS_SUBJECT, cohort.features[has_missing], is_missing[:, has_missing]),
    ):
        all_correlations = compute_class_correlations(values, stratum_masks)
        for stratum_name, mask, correlations in zip(
            stratum_names, stratum_masks, all_correlations, strict=True
        ):
            candidates = np.argsort(-correlations, kind="stable")[:MAX_CANDIDATE_COUNT]
            matrix = values[:, candidates].astype(np.float64)
            for index, auc in _find_outliers(cohort, matrix, mask, correlations[candidates]):
                p_value = compute_rank_sum_p_value(matrix[:, index], mask)
                if p_value * test_count <= SIGNIFICANCE_LEVEL:
                    feature = str(features[candidates[index]])
                    yield _build_leakage(cohort.metadata, feature, subject, stratum_name, auc)


def _find_outliers(
    cohort: Cohort, matrix: Floats, stratum_mask: Bools, correlations: Floats
) -> Iterator[tuple[int, float]]:
    """Yield the index and AUC of each outlier among `matrix`'s codes, and then its measurements."""
    from restudy.stats.inference.class_separation import compute_two_sided_aucs

    aucs = compute_two_sided_aucs(matrix, stratum_mask)
    level_counts = (np.diff(np.sort(matrix, axis=0), axis=0) > 0).sum(axis=0) + 1
    is_code = level_counts <= len(cohort.metadata.target.stratum_names)
    is_genome_wide = len(cohort.features) >= MIN_GENOME_WIDE_FEATURES
    # Real markers come in groups too, as the genes of the Y chromosome do, but never that close.
    copy_count = int((correlations[~is_code] >= MIN_COPY_CORRELATION).sum())
    max_code_count = MAX_COPY_COUNT if (aucs[is_code] >= MIN_AUC_STRICT).any() else 0
    # Neighbouring genes are amplified together, so a group of measurements needs a higher AUC.
    for is_peer, min_single_auc, min_group_auc, max_copy_count in (
        (is_code, MIN_AUC, MIN_AUC, max_code_count),
        (~is_code, MIN_AUC if is_genome_wide else MIN_AUC_STRICT, MIN_AUC_STRICT, copy_count),
    ):
        peers = np.flatnonzero(is_peer)
        max_count = max(MAX_OUTLIER_COUNT, min(max_copy_count, MAX_COPY_COUNT))
        is_outlier = _flag_outliers(
            aucs[peers], correlations[peers], min_single_auc, min_group_auc, max_count
        )
        yield from ((index, aucs[index]) for index in peers[is_outlier])


def _flag_outliers(
    aucs: Floats, correlations: Floats, min_single_auc: float, min_group_auc: float, max_count: int
) -> Bools:
    """Flag up to `max_count` best features, if a wide gap separates them from the rest."""
    # The AUC saturates at 1, but the effect size still separates a copy from a perfect marker.
    effect_sizes = correlations / np.sqrt(np.maximum(1 - correlations**2, 1e-12))
    by_auc, by_effect = np.argsort(-aucs, kind="stable"), np.argsort(-effect_sizes, kind="stable")
    is_outlier = np.zeros(len(aucs), dtype=bool)
    for count in range(1, min(max_count, len(aucs)) + 1):
        min_auc = min_single_auc if count == 1 else min_group_auc
        last_auc, next_auc = aucs[by_auc[count - 1]], aucs[by_auc[count:]].max(initial=0.5)
        has_auc_gap = last_auc - next_auc >= 0.1 and 1 - next_auc >= 2.5 * (1 - last_auc)
        if has_auc_gap and last_auc >= min_auc:
            is_outlier[by_auc[:count]] = True
        next_effect = effect_sizes[by_effect[count:]].max(initial=0)
        has_effect_gap = effect_sizes[by_effect[count - 1]] >= 2 * next_effect
        if has_effect_gap and aucs[by_effect[:count]].min() >= MIN_AUC_STRICT:
            is_outlier[by_effect[:count]] = True
    return is_outlier


def _examine_columns(
    metadata: SampleMetadata,
    columns: Sequence[str],
    stratum_names: Sequence[str],
    stratum_masks: Bools,
) -> Iterator[TargetLeakage]:
    """Test each characteristic's missingness, its numeric values and its categories."""
    from restudy.stats.inference.class_separation import (
        compute_rank_sum_p_value,
        compute_two_sided_aucs,
    )
    from restudy.stats.inference.contingency import (
        build_contingency_table,
        compute_permutation_p_value,
    )

    max_p_value = SIGNIFICANCE_LEVEL / max(len(columns) * len(stratum_names), 1)
    for column in columns:
        texts = metadata.columns[column]
        numbers, categories = _encode_column(texts)
        for stratum_name, mask in zip(stratum_names, stratum_masks, strict=True):
            fractions = (np.bincount(categories, mask) / np.bincount(categories))[categories]
            encodings = {
                "missingness": texts == "",
                "numbers": numbers,
                "categories": fractions,
                "recorded categories": np.where(texts == "", np.nan, fractions),
            }
            matrix = np.column_stack(list(encodings.values()))
            aucs = compute_two_sided_aucs(matrix, mask)
            for encoding, values, auc in zip(encodings, matrix.T, aucs, strict=True):
                if auc < (MIN_AUC_STRICT if encoding == "numbers" else MIN_AUC):
                    continue
                if encoding in ("missingness", "numbers"):
                    p_value = compute_rank_sum_p_value(values, mask)
                else:
                    # The outcome ordered the categories, so a rank test would be anti-conservative.
                    table = build_contingency_table(categories, mask.astype(np.int64))
                    p_value = compute_permutation_p_value(table, int(10 / max_p_value))
                if p_value <= max_p_value:
                    subject = _MISSINGNESS_SUBJECT if encoding == "missingness" else _VALUE_SUBJECT
                    yield _build_leakage(metadata, column, subject, stratum_name, auc)


def _encode_column(texts: Texts) -> tuple[Floats, Ints]:
    """Return `texts` as numbers, NaN where not numeric, and as codes with rare values pooled."""
    import pandas as pd

    numbers = pd.to_numeric(pd.Series(texts), errors="coerce").to_numpy(dtype=np.float64)
    _, codes, counts = np.unique(texts, return_inverse=True, return_counts=True)
    is_rare = counts[codes] < max(3, len(texts) / 50)
    return numbers, np.unique(np.where(is_rare, -1, codes), return_inverse=True)[1]


def _build_leakage(
    metadata: SampleMetadata, feature: str, subject_template: str, stratum_name: str, auc: float
) -> TargetLeakage:
    message = (
        f"In {metadata.name}, {subject_template.format(feature)} separates {stratum_name} from "
        f"the other samples with an AUC of {auc:.2f}. It may restate the outcome, or have been "
        "recorded after it."
    )
    return TargetLeakage(feature, float(auc), message)
