import re

from environment import ROOT


def test_the_recipes_run():
    blocks = re.findall(r"(?ms)^```python\n(.*?)^```", (ROOT / "docs/recipes.md").read_text())
    assert len(blocks) == 6
    exec("\n".join(blocks), {})
