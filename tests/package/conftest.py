import pytest
from cpu_levels import LEVEL_NAMES, use_cpu_level
from tensorspan import _native


@pytest.fixture(params=LEVEL_NAMES)
def cpu_level(request):
    yield from use_cpu_level(request, _native.limit_cpu_level)
