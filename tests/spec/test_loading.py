import pytest
from hypothesis import given
from hypothesis import strategies as st

from pretextlab.errors import InputError
from pretextlab.parts.overlay import flattened, nested, overlay
from pretextlab.spec.loading import BUILTIN_NAMES, load_spec, spec_yaml
from pretextlab.spec.sweep import load_sweep

ROLES = ("baseline", "control", "learned")


def written(folder, text, name="mine.yaml"):
    (folder / name).write_text(text)
    return str(folder / name)


@pytest.mark.parametrize("name", sorted(set(BUILTIN_NAMES) - {"yearbook"}))
def test_a_resolved_spec_loads_as_itself(name, tmp_path):
    spec = load_spec(name)
    assert load_spec(written(tmp_path, spec_yaml(spec))) == spec


def test_a_shared_setting_reaches_every_method_but_its_own_wins():
    methods = load_spec(
        "sst", overrides=["pairing.pairs=1e5", "methods.psi_neighbours=null"]
    ).methods
    assert {method.pairing.pairs for method in methods.values()} == {100_000}
    assert [method.pairing.given for method in methods.values()] == ["label", "label", "latent"]
    assert [method.uses_labels for method in methods.values()] == [False, True, True]


def test_another_kind_replaces_a_part_whatever_the_order_of_settings():
    spec = load_spec("sst", overrides=["learner.epochs=2", "learner.kind=mlp"])
    assert (spec.learner.kind, spec.learner.epochs) == ("mlp", 2)


def test_an_overlay_extends_a_built_in_spec_with_paths_relative_to_itself(tmp_path):
    text = "extends: sst\nsource: {path: trees}\nmethods: {psi_latent: null}\n"
    spec = load_spec(written(tmp_path, text, "my run.yaml"), seed=3)
    assert (spec.name, spec.seed, spec.source.path) == ("my_run", 3, tmp_path / "trees")
    assert list(spec.methods) == ["raw", "psi_exact", "psi_neighbours"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "extends: sst\npairing: {pars: 5}",
            "at pairing: unknown key 'pars'. Did you mean 'pairs'",
        ),
        ("extends: sst\nevaluaton: {}", "unknown key 'evaluaton'. Did you mean 'evaluation'"),
        ("extends: sst\nlearner: {alphas: [0]}", "at learner.alphas.0: 0 does not fit"),
        ("extends: sst\nlearner: {kind: lasso}", "at learner: unknown kind 'lasso'. Use one of"),
        ("extends: sst\nmethods: {raw: {usee: x1}}", "at methods.raw: unknown key 'usee'"),
        ("extends: sst\nmethods: {raw: {encoder: {kind: view}}}", "at methods.raw.encoder.views"),
        ("source: {kind: digits}", "has no features. Give it an `encoder`, or `views`"),
        ("extends: sst\nhead: ridge", "at head: 'ridge' does not fit. Write a mapping"),
        ("extends: sst\nevaluation: {budgets: [1]}", "1 is no budget"),
        ("extends: sst\nexport: psi_other", "export names 'psi_other'"),
        ("extends: sst\nseed: 1\nseed: 2", "line 3: the key 'seed' appears twice"),
        ("extends: sst\nformat: 3", "Upgrade pretextlab"),
        ("extends: mine.yaml", "extends itself"),
        ("views: {kind: half}", "at source: this key is missing"),
        ("name: [", "line 1"),
        ("", "holds no `key: value` settings"),
    ],
)
def test_a_bad_spec_gets_one_message_that_names_the_place(tmp_path, text, message):
    with pytest.raises(InputError) as raised:
        load_spec(written(tmp_path, text))
    assert message in str(raised.value) and "mine.yaml" in str(raised.value)
    assert "\n" not in str(raised.value)


def test_bad_names_and_settings():
    with pytest.raises(InputError, match="neither a YAML file nor a built-in"):
        load_spec("sst2")
    with pytest.raises(InputError, match="Write KEY=VALUE"):
        load_spec("sst", overrides=["pairs"])
    with pytest.raises(InputError, match="reads no data file"):
        load_spec("digits", data="x.csv")


keys = st.lists(st.sampled_from("abc"), min_size=3, max_size=3).map(".".join)


@given(st.lists(st.tuples(keys, st.integers())))
def test_settings_change_their_own_key_and_no_other(settings):
    document = {}
    for key, value in settings:
        document = overlay(document, nested(key, value))
    assert flattened(document) == dict(settings)


def test_the_built_in_sweep_has_24_distinct_points():
    _, points = load_sweep("sst-pairs", overrides=["evaluation.draws=5"])
    found = {(p.spec.methods["psi"].pairing, p.spec.seed, p.spec.evaluation.draws) for p in points}
    assert len(found) == 24 and {draws for _, _, draws in found} == {5}
    assert points[0].name == "given=label pairs=6920 seed=0"


def test_a_sweep_whose_every_point_is_invalid_is_bad_input(tmp_path):
    with pytest.raises(InputError, match="Did you mean 'pairs'"):
        load_sweep(written(tmp_path, "spec: sst\ngrid: {pairing.pars: [10, 20]}"))
    with pytest.raises(InputError, match="the grid has 0 points"):
        load_sweep(written(tmp_path, "spec: sst\ngrid: {pairing.pairs: []}"))


@pytest.mark.parametrize(
    ("setting", "remedy"), [("name=my run", "no space"), ("learner.device=gpu", "cuda:NUMBER")]
)
def test_a_misshapen_name_is_explained_in_words(setting, remedy):
    with pytest.raises(InputError, match=remedy):
        load_spec("yearbook-small", overrides=[setting])


def test_a_role_comes_from_the_parts_and_never_from_a_name():
    settings = ["methods.psi_plain={use: x1}", "methods.mine={}", "methods.psi.role=control"]
    methods = load_spec("yearbook-small", overrides=settings).methods
    roles = {role: {n for n, m in methods.items() if m.effective_role == role} for role in ROLES}
    assert roles["baseline"] == {"raw", "resnet18", "psi_plain"}
    assert roles["control"] == {"center_pixels", "untrained", "psi"}
    assert roles["learned"] == {"mine", "psi_decoder", "psi_linear", "psi_finetuned"}
