"""Translation units with different -march flags share the data types, and no function."""

from linkage_helpers import check_linkage


def test_types_link_and_functions_name_the_instruction_set(tmp_path):
    """Without optimisation, every function is emitted. tests/long/ has the other builds."""
    check_linkage(tmp_path, "g++", "-O0")
