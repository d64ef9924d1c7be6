"""Draws the 99th percentile of the slowdown by size, with a curve for each case of a sweep.

    python slowdown_figure.py RUN.h5 FIGURE.pdf

It needs matplotlib, and fits one column of a paper.
"""

import sys

import matplotlib.pyplot as plt

import fabricmark

MARKERS = "osD^v*"


def main(path: str, output: str) -> None:
    with fabricmark.load(path) as run:
        classes = run.table("summaries/size_classes")
        swept = {case.number: case.swept for case in run.case_list}

    plt.rcParams.update({"font.size": 8, "font.family": "serif", "pdf.fonttype": 42})
    figure, axes = plt.subplots(figsize=(3.3, 2.2), constrained_layout=True)
    for index, case in enumerate(classes["case"].unique()):
        rows = classes[classes["case"] == case]
        label = ", ".join(f"{key} {value}" for key, value in swept[case].items()) or "all"
        if rows["slowdown_unfinished"].any():
            label += " (lower bounds)"
        marker = MARKERS[index % len(MARKERS)]
        axes.plot(rows["max_bytes"], rows["slowdown_p99"], marker=marker, ms=3, lw=1, label=label)
    axes.set(xscale="log", yscale="log", xlabel="Transfer size (bytes)", ylabel="p99 slowdown")
    axes.set_ylim(bottom=1)
    axes.grid(alpha=0.3, linewidth=0.5)
    axes.legend(frameon=False)
    figure.savefig(output)


if __name__ == "__main__":
    main(*sys.argv[1:])
