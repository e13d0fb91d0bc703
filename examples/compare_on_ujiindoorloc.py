"""From the files of UJIIndoorLoc to a table and figures for a paper.

    python examples/compare_on_ujiindoorloc.py "$(roomprint datasets ujiindoorloc)" results

The data set is by Torres-Sospedra et al. 2014, doi:10.24432/C5MS59 (CC BY 4.0).
"""

import argparse
from pathlib import Path

import roomprint

METHODS = [
    "auto",  # the first is what the others are compared with
    "mvgmm",  # of the room-tracking paper
    "kjbd",  # of the divergence paper, like the next
    "kjsd",
    "5nn",  # scikit-learn's, as a baseline
]


def main(data: Path, results: Path) -> None:
    comparison = roomprint.reports.bench(
        {"UJIIndoorLoc": (data / "trainingData.csv", data / "validationData.csv")},
        methods=METHODS,
        reading={"ignore": "SPACEID"},  # the validation scans have no rooms, so only positions are compared
    )
    print(comparison.text())

    results.mkdir(parents=True, exist_ok=True)
    comparison.save(results / "errors.tex")
    comparison.save(results / "errors.pdf")

    # Any other figure can be had from the data frames.
    figures = comparison.evaluations["UJIIndoorLoc"].to_polars()
    figures.select("method", "mean", "median", "p90", "floor", "building").write_csv(results / "figures.csv")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Compare methods on UJIIndoorLoc.")
    parser.add_argument("data", type=Path, help="the folder with trainingData.csv and validationData.csv")
    parser.add_argument("results", type=Path, help="the folder to write to")
    main(**vars(parser.parse_args()))
