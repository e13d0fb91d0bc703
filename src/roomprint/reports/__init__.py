"""Evaluating methods on surveys, and presenting the result as text, tables, figures, data frames and a page."""

from roomprint.reports.benches import bench
from roomprint.reports.cases import load as load_set
from roomprint.reports.comparison import Bench
from roomprint.reports.evaluation import evaluate
from roomprint.reports.results import Evaluation, Run

__all__ = ["Bench", "Evaluation", "Run", "bench", "evaluate", "load_set"]
