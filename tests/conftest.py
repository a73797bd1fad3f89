# conda-forge's PyTorch needs conda-forge's C++ runtime, which its NumPy loads. A PyPI wheel
# imported first would load the system's older runtime.
import numpy  # noqa: F401
from cpu_levels import report_cpu_levels


def pytest_terminal_summary(terminalreporter):
    report_cpu_levels(terminalreporter)
