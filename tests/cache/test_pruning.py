"""Pruning enforces the size limit on restudy's files, and deletes no other."""

import os
import shutil
import zlib

import numpy as np
import pytest

from restudy.cache.atomic import write_atomically
from restudy.cache.disk import Cache
from restudy.cache.pruning import prune_cache
from restudy.errors import RestudyError

HASH = "0123456789abcdef" * 4
TABLE_HEADER = b'[{"samples": ["a"]}, [1, 1], 5]'
LEGACY_TABLE = b"%d\n%b\n%b" % (zlib.crc32(TABLE_HEADER), TABLE_HEADER, bytes(8))
LEGACY_FILES = {
    f"fits/ab/{HASH[:30]}": HASH[:32].encode() + b"[[1, 2]]",
    f"fits/cd/{HASH[:30]}": HASH[:32].encode() + b'{"values": {"test.auc": 0.5}}',
    "fits/ab/tmpa1b2_c3d": HASH[:32].encode() + b"[[1, ",
    f"parsed/{HASH}": LEGACY_TABLE,
    f"parsed/.{HASH[:32]}.part": LEGACY_TABLE[:-4],
}


def write_file(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


def list_files(directory):
    return {path for path in directory.rglob("*") if not path.is_dir()}


def write_entry(directory, key, modified_time):
    existing = list_files(directory)
    Cache(directory).set(key, np.zeros(12_500))
    (path,) = list_files(directory) - existing
    os.utime(path, (modified_time, modified_time))
    return path


def write_orphan(directory, content):
    """Leave the temporary file that a killed process would."""
    with write_atomically(directory / "target") as temporary_path:
        temporary_path.write_bytes(content)
    return (directory / "target").rename(temporary_path)


@pytest.fixture
def prune(tmp_path, monkeypatch):
    def prune_to_limit(byte_count):
        monkeypatch.setenv("RESTUDY_CACHE_LIMIT_GB", str(byte_count / 1e9))
        prune_cache(tmp_path)
        return list_files(tmp_path)

    return prune_to_limit


def test_the_least_recently_used_entries_are_deleted_first(tmp_path, prune):
    used = write_entry(tmp_path / "fits", "used", 1)
    write_entry(tmp_path / "parsed", "old", 2)
    write_entry(tmp_path / "fits", "old", 3)
    recent = write_entry(tmp_path / "parsed", "recent", 4)
    Cache(tmp_path / "fits").get("used")
    assert prune(250_000) == {used, recent}


def test_other_files_do_not_count_towards_the_limit(tmp_path, prune):
    entry = write_entry(tmp_path / "fits", "key", 1)
    others = {write_file(tmp_path / name, bytes(500_000)) for name in ("fits/a.rds", "geo/b.gz")}
    assert prune(150_000) == {entry, *others}


@pytest.mark.parametrize("content", [b"", b"0.5\n0.7\n", b"12\n[1]\n", HASH.encode() + b"  a.csv"])
def test_a_users_file_survives_under_any_name(tmp_path, prune, content):
    names = [*LEGACY_FILES, f"fits/{HASH[:32]}", f"fits/.restudy-{HASH[:24]}-{HASH[:8]}.part"]
    expected = {write_file(tmp_path / name, content) for name in names}
    write_entry(tmp_path / "fits", "key", 1)
    assert prune(0) == expected


def test_a_users_links_and_copies_of_entries_survive(tmp_path, prune):
    entry = write_entry(tmp_path / "fits", "key", 1)
    outside = write_entry(tmp_path / "elsewhere", "other", 1)
    (tmp_path / "fits" / outside.name).symlink_to(outside)
    (tmp_path / "fits" / "linked").symlink_to(outside.parent)
    (tmp_path / "fits" / "dangling").symlink_to(tmp_path / "absent")
    shutil.copy(entry, tmp_path / "fits" / "copy")
    write_file(tmp_path / "fits" / "backup" / entry.name, entry.read_bytes())
    expected = list_files(tmp_path) - {entry}
    assert prune(0) == expected


def test_legacy_entries_and_orphaned_temporary_files_are_deleted(tmp_path, prune):
    for name, content in LEGACY_FILES.items():
        write_file(tmp_path / name, content)
    write_orphan(tmp_path / "fits", b"")
    write_orphan(tmp_path / "parsed", b"restudy ca")
    os.utime(write_orphan(tmp_path / "geo" / "series", b"abandoned"), (1, 1))
    active_download = write_orphan(tmp_path / "downloads", b"in progress")
    assert prune(0) == {active_download}


@pytest.mark.parametrize("setting", ["many", "nan", "-1"])
def test_an_invalid_limit_is_an_error(tmp_path, monkeypatch, setting):
    monkeypatch.setenv("RESTUDY_CACHE_LIMIT_GB", setting)
    with pytest.raises(RestudyError, match=f"RESTUDY_CACHE_LIMIT_GB.*'{setting}'"):
        prune_cache(tmp_path)
