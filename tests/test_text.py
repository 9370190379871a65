"""Decoding, against Python's codecs."""

import pytest
from hypothesis import assume, example, given
from hypothesis import strategies as st

from restudy.text import decode_text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@given(data=st.data())
def test_text_round_trips(encoding, data):
    text = data.draw(st.text(st.characters(codec=encoding, exclude_characters="\ufeff\0")))
    content = text.encode(encoding)
    if encoding == "cp1252":
        # Such bytes are also valid UTF-8, which takes precedence.
        assume(content.isascii() or content.decode(errors="ignore").encode() != content)
    assert decode_text(content) == text


@given(st.sampled_from(["≥50", "µ", "é", "Größe", "±1", "# coding: latin_1\n≥50", "≥" * 5000]))
@example("")
def test_short_or_unusual_utf8_is_not_decoded_as_cp1252(text):
    assert decode_text(text.encode()) == text


@pytest.mark.parametrize("prefix_length", [0, 11_000_000])
@pytest.mark.parametrize(
    ("text", "encoding"), [("≥50", "utf-8"), ("“5 €”", "cp1252"), ("é\x81", "latin-1")]
)
def test_the_last_bytes_decide_the_encoding(prefix_length, text, encoding):
    expected = "1" * prefix_length + text
    assert decode_text(expected.encode(encoding))[prefix_length:] == text


def test_big_endian_utf16_is_read():
    assert decode_text("\ufeff≥50".encode("utf-16-be")) == "≥50"
