"""From a pilot's ranking to its answer in plain words, and to the summary of its run."""

from dataclasses import asdict

from pretextlab.evaluation.comparison import CONSTANT
from pretextlab.evaluation.metrics import Metric
from pretextlab.pipeline.advice.gains import PilotGain
from pretextlab.pipeline.advice.ranking import Ranked, Ranking
from pretextlab.pipeline.steps.results import Data
from pretextlab.reporting.advice import (
    AdviceData,
    AdviceSummary,
    AdvisedCandidate,
    AdvisedGain,
    BaselineScore,
    GainAtBudget,
)
from pretextlab.sources.dataset import DatasetInfo
from pretextlab.store.runs import RunIdentity

FEW_LABELS = 100


def answer(ranking: Ranking) -> str:
    """Return the verdict, and the best candidate's gain over the strongest baseline."""
    metric, name, gain = ranking.metric, ranking.ranked[0].candidate.title, ranking.ranked[0].gain
    verdict = {
        "helps": f"Run {name}.",
        "unclear": f"The pilot cannot tell whether a pretext helps. The best bet is {name}.",
        "none": f"No pretext is likely to help. The best was {name}.",
    }[ranking.verdict]
    return (
        f"{verdict} With {gain.budget} labels its {metric.title} was {metric.shown(gain.score)}, "
        f"against {metric.shown(gain.baseline)} for the strongest baseline, {gain.against}: a gain "
        f"of {_described(gain, metric)}."
    )


def conclusion(ranking: Ranking) -> str:
    """Return the answer, and then what else bears on it."""
    best, metric, sentences = ranking.ranked[0], ranking.metric, [answer(ranking)]
    if later := ranking.with_more_labels:
        gain = _described(later, metric)
        sentences.append(f"With {later.budget} labels the gain was {gain}, over {later.against}.")
    if (sure := ranking.sure) and sure is not best:
        gain = _described(sure.gain, metric)
        sentences.append(f"A smaller but surer gain came from {sure.candidate.title}: {gain}.")
    if ranking.verdict == "none":
        if not best.beats_guessing and best.gain.against != CONSTANT:
            guessed = metric.shown(ranking.baselines[CONSTANT])
            sentences.append(f"It did not clearly beat a constant guess, with {guessed}.")
        if (used := ranking.labels_used) < FEW_LABELS:
            sentences.append(f"With only {used} labels, the pilot may miss a real gain.")
    return " ".join(sentences)


def summarise_advice(
    identity: RunIdentity, ranking: Ranking, data: Data, info: DatasetInfo, spec: str
) -> AdviceSummary:
    """`spec` is where the winner's spec was saved."""
    later = ranking.with_more_labels
    return AdviceSummary(
        **identity,
        verdict=ranking.verdict,
        answer=answer(ranking),
        conclusion=conclusion(ranking),
        data=AdviceData(
            title=info.title,
            modality=info.modality,
            rows=data.train + data.test,
            labelled=ranking.labels_available + data.test,
            train=data.train,
            test=data.test,
            notes=info.notes,
            warnings=[*info.warnings, *ranking.warnings],
        ),
        labels_used=ranking.labels_used,
        pretext_rows=ranking.pretext_rows,
        metric=ranking.metric.name,
        budget=ranking.ranked[0].gain.budget,
        baselines=[BaselineScore(name=name, score=own) for name, own in ranking.baselines.items()],
        with_more_labels=GainAtBudget(budget=later.budget, **dict(_gain(later))) if later else None,
        candidates=[_candidate(entry) for entry in ranking.ranked],
        accounting=(
            f"The pilot used {ranking.labels_used:,} of the {ranking.labels_available:,} training "
            f"labels and no test label. It learned each psi on up to {ranking.pretext_rows:,} "
            "other rows, without their labels."
        ),
        spec=spec,
    )


def _described(gain: PilotGain, metric: Metric) -> str:
    low, high = map(metric.shown_gap, gain.interval)
    unit = " points" if metric.is_share else ""
    return f"{metric.shown_gap(gain.value)}{unit} ({low} to {high})"


def _gain(gain: PilotGain) -> AdvisedGain:
    return AdvisedGain(
        score=gain.score,
        against=gain.against,
        gain=gain.value,
        gain_stderr=gain.stderr,
        gain_interval=gain.interval,
    )


def _candidate(entry: Ranked) -> AdvisedCandidate:
    candidate = entry.candidate
    return AdvisedCandidate(
        name=candidate.name,
        learner=candidate.learner,
        views=[pretext.views.model_dump(mode="json") for pretext in candidate.pretexts],
        method=candidate.keys,
        chance_best=entry.chance_best,
        beats_guessing=entry.beats_guessing,
        **dict(_gain(entry.gain)),
        **asdict(entry.bound_terms),
    )
