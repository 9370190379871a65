from unittest import mock

from restudy.data.cohorts import cohort_loader
from restudy.data.download.file_locator import FileLocator
from tests.data.small_series import make_cohort_specs
from tests.helpers.geo_files import make_accessions


def test_chained_exclusions_load_each_cohort_once(geo):
    specs = {}
    for number in range(2, 8):
        ids = make_accessions(2, first=100 * number)
        geo.write_series(f"GSE{number}", {ids[0]: {"response": "RD"}, ids[1]: {"response": "pCR"}})
        settings = {"geo": f"GSE{number}", "without_patients_of": list(specs)}
        specs[f"cohort{number}"] = make_cohort_specs(**settings)["study"]
    with mock.patch.object(cohort_loader, "load_series", wraps=cohort_loader.load_series) as spy:
        cohort_loader.load_metadata("cohort7", specs, FileLocator((geo.root,), offline=True))
    assert spy.call_count == len(specs)
