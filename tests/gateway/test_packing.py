"""Ids in compressed bytes."""

import base64
import bz2
import gzip
import io
import json
import lzma
import zipfile
import zlib

import pytest

from spotdrill.history import packing
from spotdrill.history.ids import IdFinder
from spotdrill.history.ledger import Ledger

JOB = "job-0000000a"
CONTENT = json.dumps({"rows": list(range(200)), "id": JOB}).encode()


def zipped(content):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("first.txt", "nothing")
        archive.writestr("second.json", content)
    return file.getvalue()


def in_two_members(content):
    return gzip.compress(content[:-8]) + gzip.compress(content[-8:])


def twice(content):
    return gzip.compress(zipped(content))


@pytest.mark.parametrize(
    "pack", [gzip.compress, zlib.compress, bz2.compress, lzma.compress, zipped, in_two_members, twice]
)
def test_id_is_read_from_what_is_whole_and_from_its_base64(pack):
    packed = pack(CONTENT)
    assert JOB.encode() not in packed
    assert CONTENT in packing.unpacked(packed)
    assert IdFinder(Ledger()).ids_in_payload(json.dumps({"B": base64.b64encode(packed).decode()})) == (JOB,)
    assert packing.unpacked(packed[:-3]) == packed[:-3]


def test_text_that_only_begins_like_a_format_stays_as_it_is():
    assert [packing.unpacked_text(start + CONTENT)[-15:] for start in (b"x^", b"BZh")] == [f'"{JOB}"}}'] * 2


@pytest.mark.parametrize("pack", [gzip.compress, zlib.compress, zipped])
def test_no_more_is_unpacked_than_the_limit(pack, monkeypatch):
    monkeypatch.setattr(packing, "MAX_BYTES", 1000)
    assert 1000 <= len(packing.unpacked(pack(bytes(100_000)))) < 1100
