import numpy as np
import pyarrow as pa
import pytest

from pretextlab.encoders.pretext.views.sentence_encoder import SentenceEncoder
from pretextlab.encoders.pretext.views.text import (
    MaskedWords,
    SentenceHalves,
    Sentences,
    TextColumns,
    fit_text_view,
)
from pretextlab.errors import InputError
from pretextlab.sources.dataset import Dataset, DatasetInfo, write_part
from pretextlab.store.state import State

ROWS = pa.table(
    {
        "title": ["The cat saw the dog", "dog", None, "the end !"],
        "body": ["cat", "the dog", "end", None],
    }
)


@pytest.fixture
def dataset(tmp_path):
    write_part(tmp_path, "train", 0, ROWS[:2])
    write_part(tmp_path, "train", 1, ROWS[2:])
    write_part(tmp_path, "test", 0, pa.table({"title": ["unseen"], "body": ["unseen"]}))
    DatasetInfo("text", {"title": "text", "body": "text"}, "notes").save(tmp_path)
    return Dataset(tmp_path)


def titles(*texts):
    return pa.table({"title": texts})


def test_counts_use_the_training_vocabulary_by_frequency(dataset):
    view = fit_text_view(Sentences(), dataset, seed=0)
    assert view.words.to_pylist() == ["the", "dog", "!", "cat", "end", "saw"]
    assert view.visible(titles("THE unseen the cat")).toarray().tolist() == [[2, 0, 0, 1, 0, 0]]
    for limit in ({"max_words": 2}, {"min_count": 2}):
        assert fit_text_view(Sentences(**limit), dataset, 0).words.to_pylist() == ["the", "dog"]


def test_x2_is_the_mean_of_gaussian_vectors_that_the_seed_decides(dataset):
    rows = titles("the", "cat", "the cat the unseen", "unseen")
    the, cat, mixed, unknown = fit_text_view(Sentences(), dataset, seed=0).split(rows)[1]
    np.testing.assert_allclose(mixed, (2 * the + cat) / 3, atol=1e-6)
    assert the.shape == (300,)
    assert the.std() == pytest.approx(1, abs=0.15)
    assert not unknown.any()
    assert not np.allclose(fit_text_view(Sentences(), dataset, seed=1).split(rows)[1][0], the)


@pytest.mark.parametrize("spec", [SentenceHalves(), MaskedWords(), SentenceHalves(hashing=32)])
def test_the_two_parts_are_those_shown_and_make_up_the_text(dataset, spec):
    view = fit_text_view(spec, dataset, seed=0)
    whole = fit_text_view(Sentences(hashing=spec.hashing), dataset, seed=0)
    (X1, X2), (given, hidden) = view.split(ROWS), zip(*view.samples(ROWS), strict=True)
    hidden_counts, hidden_vectors = whole.split(titles(*hidden))
    np.testing.assert_array_equal(X1.toarray(), whole.visible(titles(*given)).toarray())
    np.testing.assert_array_equal(X2, hidden_vectors)
    np.testing.assert_array_equal((X1 + hidden_counts).toarray(), view.visible(ROWS).toarray())
    assert given[1:3] == ("dog", "")
    if isinstance(spec, SentenceHalves):
        assert (given[0], hidden[0]) == ("the cat saw", "the dog")


def test_masks_hide_the_fraction_and_leave_a_word_on_each_side(dataset):
    view = fit_text_view(MaskedWords(fraction=0.25), dataset, seed=0)
    long = view.samples(titles(*(f"{number} " * 40 for number in range(200))))
    assert np.mean([len(hidden.split()) for _, hidden in long]) == pytest.approx(10, abs=0.6)
    short = view.samples(titles(*(f"a{number} b" for number in range(50))))
    assert all(given and hidden for given, hidden in short)
    assert 10 < sum(hidden == "b" for _, hidden in short) < 40


def test_one_column_predicts_another(dataset):
    view = fit_text_view(TextColumns(predict="title"), dataset, seed=0)
    assert view.samples(ROWS[:1]) == [("cat", "The cat saw the dog")]
    X1, X2 = view.split(ROWS)
    assert X1.sum(axis=1).tolist() == [1, 2, 1, 0]
    assert X2.any(axis=1).tolist() == [True, True, False, True]
    assert view.whole(ROWS).sum(axis=1).tolist() == [6, 3, 1, 3]


@pytest.mark.parametrize("spec", [Sentences(hashing=9), MaskedWords(), TextColumns()])
def test_a_stored_view_gives_each_row_the_same_in_any_batch(dataset, spec, tmp_path):
    view = fit_text_view(spec, dataset, seed=5)
    view.state().save(tmp_path / "view")
    loaded, (X1, X2) = view.spec.restore(State.load(tmp_path / "view"), []), view.split(ROWS)
    assert X1.dtype == X2.dtype == np.float32
    for rows in (slice(0, 0), slice(0, 1), slice(2, 3), slice(1, 4)):
        x1, x2 = loaded.split(ROWS[rows])
        np.testing.assert_array_equal(x1.toarray(), X1.toarray()[rows])
        np.testing.assert_array_equal(x2, X2[rows])


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        (Sentences(column="titel"), "views.column: 'titel' is not .* 'title', 'body'"),
        (TextColumns(column="body", predict="body"), "two different columns"),
        (Sentences(min_count=9), "Lower views.min_count"),
    ],
)
def test_bad_settings(dataset, spec, message):
    with pytest.raises(InputError, match=message):
        fit_text_view(spec, dataset, seed=0)


@pytest.mark.slow
def test_a_pretrained_encoder_as_the_target(dataset):
    pytest.importorskip("transformers")
    view = fit_text_view(Sentences(target=SentenceEncoder()), dataset, seed=0)
    rows = titles(
        "A dog runs in the park.", "Taxes rose again. " * 200, "A puppy plays outside.", None
    )
    try:
        _, X2 = view.split(rows)
    except InputError as error:
        pytest.skip(f"needs the Hugging Face hub: {error}")
    assert X2.shape == (4, 384)
    np.testing.assert_allclose(np.linalg.norm(X2, axis=1), 1, atol=1e-5)
    assert X2[0] @ X2[2] > X2[0] @ X2[1] + 0.2
    np.testing.assert_allclose(view.split(rows[:1])[1], X2[:1], atol=1e-5)
    halves = fit_text_view(SentenceHalves(target=SentenceEncoder()), dataset, seed=0)
    np.testing.assert_allclose(halves.split(titles("a b c d"))[1], view.split(titles("c d"))[1])
