"""Opening the summary of a finished run, of any kind and any release."""

from pathlib import Path

from pydantic import ValidationError

from pretextlab.reporting.advice import AdviceSummary
from pretextlab.reporting.benchmark import BenchmarkSummary
from pretextlab.reporting.experiment import ExperimentSummary, StudySummary
from pretextlab.reporting.fit import FitSummary
from pretextlab.reporting.summary import Summary
from pretextlab.reporting.sweep import SweepSummary
from pretextlab.store.released_summaries import upgraded
from pretextlab.store.runs import read_summary, unreadable_summary

SUMMARY_TYPES: dict[str, type[Summary]] = {
    "experiment": ExperimentSummary,
    "study": StudySummary,
    "fit": FitSummary,
    "advice": AdviceSummary,
    "sweep": SweepSummary,
    "benchmark": BenchmarkSummary,
}


def open_summary(folder: Path) -> Summary:
    try:
        summary = upgraded(read_summary(folder))
        return SUMMARY_TYPES[summary["kind"]].model_validate(summary)
    except (KeyError, ValidationError) as error:
        raise unreadable_summary(folder) from error
