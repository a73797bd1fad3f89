"""Arrays for the test models to return, by name."""

import numpy as np


class UppercaseStr(str):
    def __str__(self):
        return self.upper()


class BytesSubclass(bytes):
    pass


def make_object_array(*items):
    array = np.empty(len(items), object)
    for i, item in enumerate(items):
        array[i] = item
    return array


GRID = np.array([[b"a\0b", b"", b"\0c"], [b"fifth", b"x ", b"\xff\xfe"]])
TEXT = np.array([["a\0b", "", "é"], ["東京", "😀!", "plain"]])

# Triton accepts these, so its own bytes are the reference.
ACCEPTED = {
    "S": GRID,
    "S large": np.random.default_rng(0).choice(GRID.ravel(), (100, 50)),
    "S transposed": GRID.T,
    "S reversed": GRID[::-1, ::-2],
    "S broadcast": np.broadcast_to(GRID[1], (4, 3)),
    "S all NUL": np.zeros((2, 2), "S3"),
    "S empty": np.empty((0, 3), "S3"),
    "object empty": np.empty((2, 0), object),
    "bytes": make_object_array(b"a\0", b"", b"\0\0")[None],
    "str": TEXT.astype(object).T,
    "str subclasses": make_object_array(np.str_("é\0"), UppercaseStr("quiet"), "z\0")[None],
    "not strings": make_object_array(
        None, 1, 1.5, True, np.nan, np.float32(0.1), ["é", b"b"], np.arange(2), bytearray(b"x"), "é"
    )[None],
}

# Triton rejects these, or sends a repr. Each is paired with its expected strings.
NEWLY_SUPPORTED = {
    "U": (TEXT, np.char.encode(TEXT, "utf-8").tolist()),
    "U swapped and transposed": (TEXT.astype(">U5").T, np.char.encode(TEXT.T, "utf-8").tolist()),
    "U empty": (np.empty((0, 2), "U1"), []),
    "bytes subclasses": (
        make_object_array(np.bytes_(b"ab"), BytesSubclass(b"c\0"))[None],
        [[b"ab", b"c\0"]],
    ),
}

MASKED = {
    f"masked {name}": np.ma.array(array, mask=[[0, 0, 0], [1, 0, 0]])[:, ::step]
    for name, array, step in [
        ("S", GRID, 1),
        ("S strided", GRID, 2),
        ("U", TEXT, 1),
        ("object", TEXT.astype(object), 1),
    ]
}

ARRAYS = {
    **MASKED,
    **ACCEPTED,
    **{name: array for name, (array, _) in NEWLY_SUPPORTED.items()},
    "surrogate": make_object_array("a", "\ud800")[None],
}
