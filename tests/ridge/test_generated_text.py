from generated_text import TextGenerator

from pretextlab.sources.dataset import LABEL, LATENT
from pretextlab.words.vocabulary import count_words, most_frequent


def test_a_larger_corpus_begins_with_the_smaller_one(tmp_path):
    generator = TextGenerator(n_words=300)
    small = generator.write(tmp_path / "small", 100, test=100, rows_per_part=100)
    large = generator.write(tmp_path / "large", 250, rows_per_part=100)
    assert large.count("train") == 250
    assert large.read("train")[:100].equals(small.read("train"))
    assert not small.read("test").equals(small.read("train"))


def test_documents_are_distinct_and_words_are_skewed_and_topical():
    rows = TextGenerator(n_words=300, n_topics=2, topical_share=0.6).part("train", 0, 2000)
    counts = most_frequent(count_words(rows, ["text"]), 1000)["count"].to_pylist()
    assert len(rows["text"].unique()) == 2000
    assert len(counts) == 300
    assert counts[0] > 20 * counts[150]
    by_topic = [rows.filter(rows[LATENT].to_numpy() == f"topic {topic}") for topic in (0, 1)]
    assert [part[LABEL].unique().to_pylist() for part in by_topic] == [["even"], ["odd"]]
    first, second = (most_frequent(count_words(part, ["text"]), 1)["word"] for part in by_topic)
    assert first != second
