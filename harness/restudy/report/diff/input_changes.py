"""Detects and describes differences between the inputs of two runs."""

import hashlib
import json
from collections.abc import Iterator, Mapping

from restudy.report.formatting import format_list
from restudy.results import UNAVAILABLE, FileRecord, Fingerprint, Results


def list_input_files(results: Results) -> list[FileRecord]:
    """Return the files of every cohort and reference."""
    files = [file for cohort in results.cohorts.values() for file in cohort.files]
    return files + results.provenance.references


def list_changed_files(baseline: Results, rerun: Results) -> list[str]:
    """Return the paths of the files whose checksum only one of the runs has."""
    old, new = (
        {file.sha256: file.path for file in list_input_files(results)}
        for results in (baseline, rerun)
    )
    return sorted({(old | new)[checksum] for checksum in old.keys() ^ new.keys()})


def compute_input_fingerprint(results: Results) -> str:
    """Return 12 hex digits that identify the inputs: by content, or else by file checksums."""
    provenance = results.provenance
    if provenance.cohort_fingerprints is None:
        text = " ".join(sorted({file.sha256 for file in list_input_files(results)}))
    else:
        fingerprints = [provenance.cohort_fingerprints, provenance.reference_fingerprints]
        text = json.dumps(fingerprints, sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def describe_input_changes(baseline: Results, rerun: Results) -> str:
    """Return how the inputs differ, or "" if the runs are comparable.

    Runs on identical files are always comparable: if they loaded different content, the cause is
    the spec or the software, and that is drift.
    """
    changed_paths = list_changed_files(baseline, rerun)
    if not changed_paths:
        return ""
    if None in (baseline.provenance.cohort_fingerprints, rerun.provenance.cohort_fingerprints):
        return (
            f"The input files differ ({format_list(changed_paths)}), and one run was stored "
            "with file checksums only, so their content cannot be compared."
        )
    old, new = baseline.provenance.reference_fingerprints, rerun.provenance.reference_fingerprints
    cohort_changes = find_cohort_changes(baseline, rerun)
    changes = [f"cohort '{name}': {change}" for name, change in cohort_changes.items()]
    changes += [f"reference '{name}': {change}" for name, change in _find_changes(old, new).items()]
    if not changes:
        return ""
    inputs = "; ".join(changes)
    return f"The inputs differ in {inputs}. Changed files: {format_list(changed_paths)}."


def find_cohort_changes(baseline: Results, rerun: Results) -> dict[str, str]:
    """Return, by cohort, the components of its content that differ, such as "outcome, values"."""
    old, new = (results.provenance.cohort_fingerprints or {} for results in (baseline, rerun))
    return _find_changes(old, new)


def _find_changes(old: Mapping[str, Fingerprint], new: Mapping[str, Fingerprint]) -> dict[str, str]:
    changes = {name: ", ".join(_list_changes(old[name], new[name])) for name in old if name in new}
    return {name: change for name, change in changes.items() if change}


def _list_changes(old: Fingerprint, new: Fingerprint) -> Iterator[str]:
    """Compare the components that both runs used. What only one used shows in its results."""
    changed = [key for key in old if new.get(key, old[key]) != old[key]]
    # The other digests depend on these two, and would only repeat the difference.
    if "samples" in changed:
        changed = [key for key in changed if key in ("samples", "features")]
    if "features" in changed:
        changed = [key for key in changed if key != "values"]
    for key in changed:
        if UNAVAILABLE in (old[key], new[key]):
            yield f"{key} unavailable to the {'baseline' if old[key] == UNAVAILABLE else 'rerun'}"
        else:
            yield key
