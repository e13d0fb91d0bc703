"""A bench's errors as a table for a paper. It needs no LaTeX package."""

import re
from collections.abc import Sequence

from roomprint.reports.scores import Row, by_measure, paper_names, ratio
from roomprint.reports.tables import latex_text

DAGGER = r"$^\dagger$"


def table(rows: Sequence[Row], labels: Sequence[str], key: str, notes: Sequence[str]) -> list[str]:
    """The lines of a float with a block of rows for each measure."""
    blocks = by_measure(rows)
    headings = [latex_text(name) for name in paper_names(labels).values()]
    body = [_line(["Data set", *headings]), r"\hline"]
    for measure, own in blocks.items():
        if len(blocks) > 1:
            body.append(_line([rf"\multicolumn{{{len(labels) + 1}}}{{l}}{{\emph{{{latex_text(measure.title)}}}}}"]))
        body += [_line([latex_text(row.name), *(_cell(row, label) for label in labels)]) for row in own]
        body.append(r"\hline")

    first = headings[0]
    subject = next(iter(blocks)).title if len(blocks) == 1 else "Errors"
    caption = [f"{latex_text(subject)}."]
    if len(labels) > 1:
        caption.append("The lowest of each row is in bold.")
    if any(score.differs for row in rows for score in row.scores.values()):
        caption.append(rf"{DAGGER}The 95\% interval of the paired difference from {first} excludes 0.")
    ratios = [ratio(rows, label, labels[0]) for label in labels]
    if len(rows) > 1 and any(ratios[1:]):
        body += [_line([f"Ratio to {first}", *(f"{value:.2f}" if value else "" for value in ratios)]), r"\hline"]
        caption.append("Ratios are geometric means over the rows.")
    caption += map(latex_text, notes)

    return [
        r"\begin{table}",
        r"\centering",
        rf"\caption{{{' '.join(caption)}}}",
        rf"\label{{tab:{re.sub(r'[^A-Za-z0-9]+', '-', key)}}}",
        r"\smallskip",
        rf"\begin{{tabular}}{{l{'r' * len(labels)}}}",
        r"\hline",
        *body,
        r"\end{tabular}",
        r"\end{table}",
    ]


def _line(cells: Sequence[str]) -> str:
    return " & ".join(cells) + r" \\"


def _cell(row: Row, label: str) -> str:
    if label not in row.scores:
        return ""
    score = row.scores[label]
    cell = f"{score.error.value:.2f}"
    lowest = min(other.error.value for other in row.scores.values())
    if len(row.scores) > 1 and cell == f"{lowest:.2f}":
        cell = rf"\textbf{{{cell}}}"
    if score.differs:
        cell += rf"\rlap{{{DAGGER}}}"  # without width, so that the digits stay in line
    return cell
