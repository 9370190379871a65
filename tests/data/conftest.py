import pytest

from tests.data.small_series import PROBES, SAMPLES, VALUES
from tests.helpers.geo_files import GeoDirectory


@pytest.fixture
def geo(tmp_path):
    directory = GeoDirectory(tmp_path / "data")
    directory.write_series("GSE1", SAMPLES, PROBES, VALUES)
    directory.write_platform("GPL96", PROBES)
    return directory
