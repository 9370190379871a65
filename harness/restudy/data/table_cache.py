"""The disk cache for values that are derived from data files."""

from restudy.cache.directory import TABLES_SUBDIRECTORY, get_cache_directory
from restudy.cache.disk import Cache


def get_table_cache() -> Cache:
    """Return the cache of parsed tables and file checksums."""
    return Cache(get_cache_directory() / TABLES_SUBDIRECTORY)
