"""Made-up results of a benchmark."""

from pretextlab.evaluation.standings import Pooled, SetScore


def result(name, method, score, gap=None, metric="accuracy", kind="table"):
    """Every interval reaches 0.02 each way. A method with a `gap` is a learned one."""

    def estimate(value):
        return Pooled(value, (value - 0.02, value + 0.02))

    return SetScore(
        set=name,
        kind=kind,
        budget="5 labels a class",
        n_labels=10,
        method=method,
        role="baseline" if gap is None else "learned",
        uses_labels=False,
        metric=metric,
        seeds=1,
        score=estimate(score),
        baseline="base",
        difference=None if gap is None else estimate(gap),
    )
