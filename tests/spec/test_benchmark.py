import pytest

from pretextlab.errors import InputError
from pretextlab.spec.benchmark import load_benchmark

SETS = "sets: {a: {source: {path: text/a.csv}}, b: {source: {path: table/b.csv}}}\n"


def loaded(folder, text, *arguments, **named):
    (folder / "text").mkdir(exist_ok=True)
    (folder / "text" / "a.csv").touch()
    (folder / "mine.yaml").write_text(text)
    return load_benchmark(str(folder / "mine.yaml"), *arguments, **named)


def test_later_methods_replace_earlier_ones(tmp_path):
    benchmark = loaded(
        tmp_path,
        """
        defaults: none
        methods:
          all:
            one: {encoder: {kind: columns}, head: {kind: svm, C: 3}}
            gone: {encoder: {kind: columns}}
          table: {one: {encoder: {kind: columns}, head: {kind: svm}}}
          text: {words: {encoder: {kind: tfidf}}}
        sets:
          a: {source: {path: text/a.csv}, methods: {gone: null}, evaluation: {draws: 3}}
        """,
    )
    spec = benchmark.experiment("a", "table", 4, task="classes", rows=500, metric="roc_auc")
    assert list(spec.methods) == ["one"] and spec.methods["one"].head.C == 1
    assert (spec.evaluation.draws, spec.evaluation.metric, spec.seed) == (3, "roc_auc", 4)
    assert spec.source.path == str(tmp_path / "text" / "a.csv")


@pytest.mark.parametrize(
    ("defaults", "roles"), [("all", {"baseline", "learned"}), ("baselines", {"baseline"})]
)
def test_a_set_gets_the_default_methods_of_its_kind(tmp_path, defaults, roles):
    benchmark = loaded(tmp_path, SETS, overrides=[f"defaults={defaults}"])
    methods = benchmark.experiment(
        "a", "text", 0, task="classes", rows=500, metric="accuracy"
    ).methods
    assert {method.effective_role for method in methods.values()} - {"control"} == roles


@pytest.mark.parametrize(("only", "names"), [(["a"], "a"), (["text/*"], "a"), (["b", "a"], "ab")])
def test_only_chooses_sets_by_name_or_path(tmp_path, only, names):
    assert "".join(loaded(tmp_path, SETS, only=only).sets) == names


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (SETS, {"only": ["c"]}, "matches no set. Use a, b"),
        (SETS, {"data": "elsewhere"}, "Name the folder that holds them with --data"),
        (SETS + "seeds: [1, 1]", {}, "lists a value twice"),
        (SETS + "methods: {mine: {encoder: {kind: tfidf}}}", {}, "'mine' is no kind of data"),
        (SETS + "methods: {text: {m: {encoder: {kind: tfid}}}}", {}, "for text.*unknown kind"),
        (SETS + "evaluation: {draw: 3}", {}, "Did you mean 'draws'"),
        ("sets: {a: {source: {path: text/a.csv, lable: y}}}", {}, "'a'.*Did you mean 'label'"),
        ("spec: digits", {}, "unknown key 'spec'"),
    ],
)
def test_a_bad_file_is_refused_before_anything_runs(tmp_path, text, options, message):
    with pytest.raises(InputError, match=message):
        loaded(tmp_path, text, **options)


def test_the_built_in_benchmarks_load(tmp_path):
    (tmp_path / "text").mkdir()
    (tmp_path / "text" / "r8.parquet").touch()
    suite = load_benchmark("suite", str(tmp_path))
    assert len(suite.sets) == 14 and len(load_benchmark("example").sets) > 1
    assert [suite.evaluation_of(name).draws for name in ("r8", "bank")] == [5, 10]
