import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pretextlab.errors import InputError
from pretextlab.model.conformal import fewest_labels, fit_conformal


def errors_that_follow(count, random, doubt=0.0, tilt=0.0):
    predicted, disagreement = random.normal(size=count), random.exponential(size=count)
    sizes = (1 + doubt * disagreement) * np.exp(tilt * predicted)
    return predicted, disagreement, predicted + sizes * random.laplace(size=count)


@pytest.mark.parametrize("count", [19, 100])
@pytest.mark.parametrize("shape", [{}, {"doubt": 3}, {"tilt": 0.7}])
def test_intervals_cover_as_often_as_they_say(count, shape):
    random, covered = np.random.default_rng(0), []
    for _ in range(200):
        found = fit_conformal(*errors_that_follow(count, random, **shape))
        predicted, disagreement, labels = errors_that_follow(200, random, **shape)
        reach = found.score(0.9) * found.scales(predicted, disagreement)
        covered.append(np.abs(labels - predicted) <= reach)
    assert np.mean(covered) == pytest.approx(0.9, abs=0.02)


@pytest.mark.parametrize(("shape", "harder"), [({"doubt": 3}, (0, 3)), ({"tilt": 0.7}, (1.5, 0))])
def test_they_are_wider_only_where_the_errors_are_larger(shape, harder):
    def widening(**shape):
        found = fit_conformal(*errors_that_follow(500, np.random.default_rng(0), **shape))
        usual, hard = found.scales(*np.array([(0, 0), harder]).T)
        return hard / usual

    assert widening(**shape) > 2 and widening() < 1.5


@given(st.integers(1, 60), st.sampled_from([0.5, 0.8, 0.9, 0.95]))
def test_the_score_is_the_order_statistic_of_split_conformal_or_is_refused(count, level):
    labels = np.random.default_rng(count).normal(size=count)
    found = fit_conformal(np.zeros(count), np.zeros(count), labels)
    enough = [
        error for at, error in enumerate(np.sort(abs(labels))) if (at + 1) / (count + 1) >= level
    ]
    assert bool(enough) == (count >= fewest_labels(level))
    if enough:
        assert found.score(level) == pytest.approx(enough[0])
    else:
        with pytest.raises(InputError, match="Label more rows, or lower the level"):
            found.score(level)


@given(st.sampled_from([1e-6, 1e9]))
def test_the_unit_does_not_matter(unit):
    given = errors_that_follow(50, np.random.default_rng(0), doubt=2, tilt=0.3)
    plain, scaled = fit_conformal(*given), fit_conformal(*(unit * one for one in given))
    assert scaled.typical_width == pytest.approx(unit * plain.typical_width)


def test_exact_predictions_have_intervals_of_no_width():
    assert fit_conformal(np.arange(20.0), np.zeros(20), np.arange(20.0)).typical_width == 0
