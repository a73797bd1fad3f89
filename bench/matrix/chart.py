"""Plots each case's speedup over its fastest baseline."""

from pathlib import Path

import matplotlib.pyplot as plt

SIZE_LABELS = {"small": "2 thousand", "medium": "300 thousand", "large": "16 million"}


def draw_chart(ratios: dict[str, dict[str, float]], path: Path) -> None:
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "tensorspan", "font.size": 9})
    figure, panels = plt.subplots(
        1, len(ratios), figsize=(9, 7.5), sharex=True, sharey=True, layout="constrained"
    )
    for panel, (size, cases) in zip(panels, ratios.items()):
        bars = panel.barh(
            list(cases), [ratio - 1 for ratio in cases.values()], left=1, color="#2a6fb0"
        )
        panel.bar_label(bars, [f"{ratio:.1f}" for ratio in cases.values()], padding=2, fontsize=7.5)
        panel.set(
            title=f"{SIZE_LABELS[size]} values",
            xscale="log",
            xlim=(0.4, 60),
            ylim=(len(cases) - 0.4, -0.6),
        )
        panel.set_xticks([1, 3, 10, 30], ["1x", "3x", "10x", "30x"])
        panel.minorticks_off()
        panel.axvline(1, color="black", linewidth=0.8)
        panel.spines[["top", "right"]].set_visible(False)
    figure.supxlabel(
        "Times as fast as the fastest of NumPy's C API, pybind11, nanobind and PyTorch "
        "(into float32 unless named)",
        fontsize=9,
    )
    figure.savefig(path, metadata={"Date": None, "Creator": None})
