"""The adapter's C++ calls, through the probe extension, with NumPy arrays as destinations."""

import numpy as np
import probe


class Source:
    """Wraps the py::source from py::acquire."""

    def __init__(self, tensor):
        self.handle = probe.acquire(tensor)
        self.shape, self.dtype, self.route, self.copied = probe.describe(self.handle)

    def copy(self, dtype="f4", saturate=False):
        out = np.empty(self.shape, dtype)
        probe.copy_source(self.handle, out, saturate)
        return out

    def view(self):
        """Returns the address, the byte strides, and whether the view is writable."""
        return probe.view(self.handle)


def read_array(tensor, dtype="f4", saturate=False):
    return Source(tensor).copy(dtype, saturate)


def read_values(tensor, dtype="f4", saturate=False):
    return read_array(tensor, dtype, saturate).tolist()


def read_vector(tensor, size, dtype="f4", saturate=False):
    """Returns the values that py::copy_into writes to a vector of `size` elements."""
    out = np.empty(size, dtype)
    probe.copy_vector(tensor, out, saturate)
    return out.tolist()
