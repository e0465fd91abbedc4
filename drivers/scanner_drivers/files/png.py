"""Repairs PNG files whose pixels are sound, but which have a damaged optional chunk."""

import struct
import zlib

_SIGNATURE_BYTES = 8
_CHUNK_HEAD = struct.Struct(">I4s")


def mended(data: bytes) -> bytes:
    """The file less the optional chunks whose checksums are wrong, which libpng passes over too.

    Transparency is optional by the standard, but it decides what is ink, so a fault there is left to fail.
    """
    view, position = memoryview(data), _SIGNATURE_BYTES
    kept, kept_from = [], 0
    while position + _CHUNK_HEAD.size <= len(data):
        length, kind = _CHUNK_HEAD.unpack_from(data, position)
        end = position + _CHUNK_HEAD.size + length + 4
        if kind == b"IEND" or not kind.isalpha():
            break
        optional = kind[:1].islower() and kind != b"tRNS"
        if optional and zlib.crc32(view[position + 4 : end - 4]) != int.from_bytes(view[end - 4 : end]):
            kept.append(view[kept_from:position])
            kept_from = end
        position = end
    return b"".join([*kept, view[kept_from:]]) if kept else data
