import numpy as np
import pyarrow as pa
import pytest
from encoding import fit
from hypothesis import given
from hypothesis import strategies as st
from rare_words import rare_word_texts, text_dataset
from sklearn.feature_extraction.text import TfidfVectorizer

from pretextlab.encoders.base import Training
from pretextlab.encoders.tfidf import Tfidf
from pretextlab.errors import InputError
from pretextlab.words.terms import find_terms


def cosines(folder, texts, **settings):
    X = fit(Tfidf(**settings), text_dataset(folder, text=texts))[0](pa.table({"text": texts}))
    return (X @ X.T).toarray()


def chinese(count):
    letters = np.random.default_rng(0).choice(list("北京大学生活动物价 A7?"), (count, 9))
    return [f"中文新闻{''.join(row)}完" for row in letters]


@pytest.mark.parametrize(
    ("texts", "ours", "theirs"),
    [
        (rare_word_texts(80)[0], {"prefix": None}, {}),
        (rare_word_texts(300)[0], {"prefix": None, "word_pairs": True}, {"ngram_range": (1, 2)}),
        (chinese(80), {}, {"analyzer": "char", "ngram_range": (1, 2)}),
    ],
    ids=["words", "word pairs", "chinese"],
)
def test_it_is_the_sublinear_tfidf_of_scikit_learn(tmp_path, texts, ours, theirs):
    X = TfidfVectorizer(sublinear_tf=True, min_df=2, **theirs).fit_transform(texts)
    assert np.allclose(cosines(tmp_path, texts, **ours), (X @ X.T).toarray(), atol=1e-5)


@pytest.mark.parametrize(
    "texts",
    [
        ["Transferring money", "a transfer", "lost card"],
        ["новости города", "НОВОСТЯМИ", "погода"],
        ["학교에서 공부", "학교를", "날씨"],
        ["東京タワー", "タワーの写真", "天気"],
        ["ฉันชอบแมว", "แมวดำ", "ใจ"],
        ["हिन्दी भाषा", "हिन्दी", "मौसम"],
        ["great 😀", "😀", "awful"],
        ["\uff26\uff35\uff2c\uff2c", "full", "empty"],
        ["cafe\u0301", "caf\u00e9", "tea"],
    ],
)
def test_related_texts_share_a_term_in_any_script(tmp_path, texts):
    found = cosines(tmp_path, texts, min_texts=1)
    assert found[0, 1] > 0.1 and found[0, 2] == 0


@given(st.lists(st.none() | st.text("ab 中文.é\t", max_size=8), min_size=1, max_size=5))
def test_a_texts_terms_do_not_depend_on_its_batch(texts):
    def of(batch):
        terms = find_terms(pa.chunked_array([batch], pa.string()), 1, word_pairs=True)
        names = np.array(terms.names.to_pylist(), object)
        return [sorted(names[terms.ids[terms.texts == row]]) for row in range(len(batch))]

    assert of(texts) == [of([text])[0] for text in texts]


def test_columns_count_together_and_a_text_without_known_terms_is_zero(tmp_path):
    dataset = text_dataset(tmp_path, title=["red fox", None, "fox"], body=["den", "red den", ""])
    rows = pa.table({"title": ["red", "red den", None, "?!"], "body": ["den", None, None, "new"]})
    X = fit(Tfidf(), dataset)[0](rows).toarray()
    assert X.dtype == np.float32 and np.allclose(X[0], X[1]) and X[0].any() and not X[2:].any()
    assert fit(Tfidf(columns=["body"], prefix=None), dataset)[0](rows).shape == (4, 1)


def test_texts_that_repeat_no_word_keep_all_their_words(tmp_path):
    assert np.allclose(cosines(tmp_path, ["one", "two"]), np.eye(2))


def test_what_cannot_be_counted_is_named(tmp_path):
    training = Training(text_dataset(tmp_path, text=["...", None]), 0)
    with pytest.raises(InputError, match="hold no word in 'text'"):
        Tfidf().fit(training)
    with pytest.raises(InputError, match=r"'body' is not a text column.*'text'"):
        Tfidf(columns=["body"]).fit(training)


def test_without_its_fit_settings_it_encodes_the_same(tmp_path):
    dataset = text_dataset(tmp_path, text=["red fox runs", "red fox", "blue fox runs", "owl"])
    part = Tfidf(columns=["text"], prefix=2, word_pairs=True, min_texts=1, max_terms=9, pooled=True)
    state, rows = part.fit(Training(dataset, 0)), dataset.read("train")
    plain = part.without_fit_settings()
    assert plain.model_dump() == Tfidf(prefix=2, word_pairs=True).model_dump()
    expected = part.restore(state, [])(rows).toarray()
    assert expected.any() and (plain.restore(state, [])(rows).toarray() == expected).all()
