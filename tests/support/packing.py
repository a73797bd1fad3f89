"""A reference implementation of the length-prefixed string format."""

import struct


def pack_reference(strings):
    encoded = [text.encode() if isinstance(text, str) else text for text in strings]
    return b"".join(struct.pack("<I", len(text)) + text for text in encoded)
