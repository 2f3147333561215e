"""The report's tables of diagnostics. A cell holds a number only where the data supports it."""

from collections.abc import Sequence

from pretextlab.reporting.curve_tables import shown_name
from pretextlab.reporting.results import BoundEstimates, PretextDiagnosis
from pretextlab.reporting.summary import Section
from pretextlab.reporting.tables import TextTable

NOT_DETECTED = "not detected"
UNKNOWN = "unknown"
INTRODUCTION = (
    "A pretext helps when X1 and X2 are nearly independent given the label (small eps_CI), and X2 "
    "depends on every direction of the label (large beta). A small p says that they are dependent."
)
Term = float | str | tuple[float, float] | None


def supported_terms(estimates: BoundEstimates) -> dict[str, Term]:
    """The terms by name, with words or None in the place of the numbers that would mislead."""
    terms: dict[str, Term] = estimates.model_dump()
    if estimates.interval and estimates.interval[0] <= 0:
        # An estimate within its noise, often negative, would read as a perfect pretext.
        high = estimates.interval[1]
        terms["interval"] = (0, high) if high > 0 else None
        # The test is sharper than the interval, and may show a dependence of unknown size.
        size = UNKNOWN if (estimates.p_value or 1) <= 0.05 else NOT_DETECTED
        terms |= {"eps_ci_squared": size, "plug_in": None, "scale_free": None}
        terms["dependence_term"] = UNKNOWN
    if estimates.beta_rank < estimates.beta_needed_rank:
        terms |= {"beta": UNKNOWN, "dependence_term": UNKNOWN, "pretext_term": None}
    if estimates.conditioned_on != "latent":
        terms["latent_term"] = None  # 0 by definition
    return terms


def diagnostics_section(diagnoses: Sequence[PretextDiagnosis]) -> list[Section]:
    """The section, or nothing if no term is known."""
    tables = [dependence_table(diagnoses), bound_table(diagnoses)]
    tables = [table for table in tables if len(table.header) > 1]
    flagged: dict[str, list[str]] = {}
    for diagnosis in diagnoses:
        for flag in diagnosis.flags:
            flagged.setdefault(flag, []).append(diagnosis.features)
    flags = [f"{', '.join(dict.fromkeys(names))}: {flag}" for flag, names in flagged.items()]
    return [Section("Diagnostics", INTRODUCTION, tables, flags)] if tables else []


def dependence_table(diagnoses: Sequence[PretextDiagnosis]) -> TextTable:
    columns = {
        "conditioned_on": "given",
        "rows": "rows",
        "eps_ci_squared": "eps_CI²",
        "interval": "95% interval",
        "p_value": "p",
        "plug_in": "plug-in eps_CI",
        "scale_free": "scale-free",
        "beta": "beta",
        "same_class": "pairs within a class",
        "same_class_by_chance": "by chance",
    }
    caption = (
        f"“{NOT_DETECTED}” does not show independence: with few rows even a large eps_CI goes "
        f"unseen. “{UNKNOWN}”: these rows cannot tell the size."
    )
    return _table(diagnoses, "Dependence of X1 and X2", columns, caption)


def bound_table(diagnoses: Sequence[PretextDiagnosis]) -> TextTable:
    columns = {
        "n_labels": "labels",
        "estimation_term": "estimation",
        "dependence_term": "eps_CI² / beta²",
        "latent_term": "eps_Ybar²",
        "pretext_term": "eps_pre² / beta²",
        "pretext_loss": "held-out pretext loss",
        "bayes_term": "Bayes term",
        "effective_rank": "effective rank",
    }
    caption = "The bound hides constants: its terms rank pretexts and guarantee nothing."
    return _table(diagnoses, "Terms of the bound", columns, caption)


def _table(
    diagnoses: Sequence[PretextDiagnosis], title: str, columns: dict[str, str], caption: str
) -> TextTable:
    """`columns` maps terms to their headings. A term that no pretext has is left out."""
    found = list(map(supported_terms, diagnoses))
    keys = [key for key in columns if any(terms.get(key) is not None for terms in found)]
    with_several = {diagnosis.features for diagnosis in diagnoses if diagnosis.part}
    rows = []
    for diagnosis, terms in zip(diagnoses, found, strict=True):
        name = shown_name(diagnosis)
        if diagnosis.features in with_several:
            name += f" ({diagnosis.part + 1}: {diagnosis.views})"
        rows.append([name, *(_cell(terms.get(key)) for key in keys)])
    return TextTable(title, ["pretext", *(columns[key] for key in keys)], rows, caption)


def _cell(term: Term) -> str:
    if isinstance(term, tuple):
        return " to ".join(map(_cell, term))
    if isinstance(term, float):
        return f"{term:.3g}"
    return "" if term is None else str(term)
