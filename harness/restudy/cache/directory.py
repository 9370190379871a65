"""The location and layout of the cache."""

import os
from pathlib import Path

from platformdirs import user_cache_path

FITS_SUBDIRECTORY = "fits"
TABLES_SUBDIRECTORY = "parsed"
DOWNLOAD_SUBDIRECTORIES = ("geo", "gene", "downloads")


def get_cache_directory() -> Path:
    """Return `RESTUDY_CACHE`, or else the platform's cache directory for the user."""
    return Path(os.environ.get("RESTUDY_CACHE") or user_cache_path("restudy")).expanduser()
