import numpy as np
import pytest
import yaml
from encoding import fit, number_rows, table_of
from sklearn.datasets import load_digits, make_circles

from pretextlab.heads.base import Examples
from pretextlab.spec.loading import load_spec
from pretextlab.spec.method import Method
from pretextlab.spec.recipes import for_a_fit, recipes_for

KINDS = [("text", None), ("text", "m"), ("image", None), ("image", "m")]
KINDS += [("table", None), ("arrays", None)]


@pytest.mark.parametrize("task", ["classes", "numbers"])
@pytest.mark.parametrize(("modality", "model"), KINDS)
def test_recipes_are_label_free_methods_of_the_stated_role(modality, model, task):
    recipes = recipes_for(modality, model, task=task)
    for recipe in recipes.values():
        method = Method.model_validate(recipe.method)
        assert method.effective_role == ("learned" if recipe.learned else "baseline")
        assert not method.uses_labels
        assert task == "classes" or method.head.takes_numbers
    first, *_, last = recipes.values()
    assert (first.learned, last.learned) == (True, False)
    assert ("pretrained" in recipes) == bool(model)
    assert "&" not in yaml.safe_dump([recipe.method for recipe in recipes.values()])


@pytest.mark.parametrize(("modality", "model"), KINDS)
def test_a_few_rows_get_no_neighbours(modality, model):
    recipes = recipes_for(modality, model, rows=10).values()
    assert not any("neighbours" in str(recipe.method) for recipe in recipes)
    assert sum(recipe.weight for recipe in recipes) == pytest.approx(1)


@pytest.mark.slow
def test_neighbours_save_labels_on_a_table_of_digits(tmp_path):
    values, labels = load_digits(return_X_y=True)
    rows, random = number_rows(values), np.random.default_rng(0)
    dataset = table_of(tmp_path, rows[:1200])
    of_class = [np.flatnonzero(labels[:1200] == digit) for digit in range(10)]
    draws = [np.concatenate([random.choice(some, 3, False) for some in of_class]) for _ in range(3)]

    def accuracy(recipe):
        method = Method.model_validate(recipe.method)
        features, head = fit(method.features, dataset)[0](rows), method.head
        states = (head.fit(Examples(features[draw], labels[draw], 10)) for draw in draws)
        predicted = [head.predict(state, features[1200:]).argmax(axis=1) for state in states]
        return np.mean(predicted == labels[1200:])

    learned, *baselines = map(accuracy, recipes_for("table").values())
    assert learned > max(baselines) + 0.04


@pytest.mark.slow
def test_neighbours_tell_two_rings_apart_from_two_columns(tmp_path):
    values, labels = make_circles(800, noise=0.05, factor=0.5, random_state=0)
    rows, method = (
        number_rows(values),
        Method.model_validate(recipes_for("table")["neighbours"].method),
    )
    features = fit(method.features, table_of(tmp_path, rows[:600]))[0](rows)
    state = method.head.fit(Examples(features[:50], labels[:50], 2))
    assert np.mean(method.head.predict(state, features[600:]).argmax(axis=1) == labels[600:]) > 0.95


@pytest.mark.parametrize("task", ["classes", "numbers"])
@pytest.mark.parametrize(("modality", "model"), [*KINDS, ("vectors", None), ("mixed", "m")])
def test_a_fit_saves_no_part_that_keeps_rows_and_compares_the_exact_baselines(
    modality, model, task
):
    usual = recipes_for(modality, model, task=task)
    recipes = for_a_fit(usual, task=task)
    assert sum(one.weight for one in recipes.values()) == pytest.approx(1)
    for recipe in recipes.values():
        method = Method.model_validate(recipe.method)
        assert not recipe.weight or not (method.features.keeps_rows or method.head.keeps_rows)
    for name, exact in usual.items():
        if not exact.learned and exact.head["kind"] != "transformed":
            assert recipes[name].method == exact.method and "pooled" not in str(exact)


@pytest.mark.parametrize("name", ["digits", "walk", "sst", "yearbook-small", "images-small"])
def test_built_in_specs_export_no_part_that_keeps_rows(name):
    spec = load_spec(name, data="some-data" if "images" in name else None)
    assert not any(spec.methods[one].features.keeps_rows for one in spec.exportable)
