"""Former names of `evaluation.comparison`, until their users have moved."""

from pretextlab.evaluation.comparison import CONSTANT, Interval, MethodComparison, ScoredMethod

Contest, Entrant = MethodComparison, ScoredMethod
__all__ = ["CONSTANT", "Contest", "Entrant", "Interval"]
