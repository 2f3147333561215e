"""Tiny invented checkpoints that are incomplete, need code, or have no class token."""

import json
import os
import shutil
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
import torch
from encoding import fit, image_rows, images_of, texts_of
from safetensors.numpy import load_file, save_file

from pretextlab.encoders.pretext.views.sentence_encoder import SentenceEncoder
from pretextlab.encoders.pretext.views.text import Sentences
from pretextlab.encoders.pretrained.encoder import Pretrained
from pretextlab.errors import InputError
from pretextlab.parts.registry import resolve
from pretextlab.store.digests import digest_of_files

pytestmark = pytest.mark.slow

WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "red", "green", "apple"]
TINY = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 8}
VIT = TINY | {"image_size": 32, "patch_size": 8, "initializer_range": 0.3}
TEXTS = pa.table({"text": ["red apple", "green", "apple green", "red"]})
IMAGES = np.random.default_rng(0).integers(256, size=(4, 32, 32, 3), dtype=np.uint8)
PIXELS = torch.tensor(IMAGES).permute(0, 3, 1, 2) / 127.5 - 1
FROZEN_BACKBONE = {"kind": "joint_embedding", "epochs": 0, "flip": False, "device": "cpu"}


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    library = pytest.importorskip("sentence_transformers")
    import transformers as hf

    folder = tmp_path_factory.mktemp("checkpoints")
    bert = hf.BertConfig(vocab_size=len(WORDS), **TINY)
    for name, network in {"bert": hf.BertModel(bert), "mlm": hf.BertForMaskedLM(bert)}.items():
        network.save_pretrained(folder / name)
        (folder / name / "vocab.txt").write_text("\n".join(WORDS))
    sentences = library.SentenceTransformer(str(folder / "bert"))
    sentences.save(str(folder / "sentences"), create_model_card=False)
    shutil.copytree(folder / "sentences", folder / "nested/0_Transformer")
    shutil.move(folder / "nested/0_Transformer/1_Pooling", folder / "nested")
    listed = json.loads((folder / "sentences/modules.json").read_text())
    listed[0]["path"] = "0_Transformer"
    (folder / "nested/modules.json").write_text(json.dumps(listed))
    stages = {"depths": [1, 1], "image_size": 32}
    decoder = {"decoder_hidden_size": 16, "decoder_num_hidden_layers": 1}
    pictures = {
        "vit": hf.ViTModel(hf.ViTConfig(**VIT), add_pooling_layer=False),
        "mae": hf.ViTMAEForPreTraining(hf.ViTMAEConfig(**VIT, **decoder)),
        "ijepa": hf.IJepaModel(hf.IJepaConfig(**VIT)),
        "siglip": hf.SiglipVisionModel(hf.SiglipVisionConfig(**VIT, vision_use_head=False)),
        "swin": hf.SwinModel(hf.SwinConfig(embed_dim=4, num_heads=[1, 1], window_size=4, **stages)),
        "convnext": hf.ConvNextModel(
            hf.ConvNextConfig(num_stages=2, hidden_sizes=[4, 8], **stages)
        ),
    }
    steps = {"image_processor_type": "ViTImageProcessor", "size": {"height": 32, "width": 32}}
    for name, network in pictures.items():
        network.save_pretrained(folder / name)
        (folder / name / "preprocessor_config.json").write_text(json.dumps(steps))
    return folder


def users_of(folder, tmp_path):
    """Each part that loads such a model, with data for it."""
    model = {"model": str(folder)}
    parts = [Pretrained(**model)]
    if (folder / "config.json").exists():
        parts.append(resolve("encoder", FROZEN_BACKBONE | model))
    if (folder / "preprocessor_config.json").exists():
        return [(part, images_of(tmp_path, IMAGES), image_rows(IMAGES)) for part in parts]
    parts.append(Sentences(target=SentenceEncoder(**model)))
    return [(part, texts_of(tmp_path, TEXTS), TEXTS) for part in parts]


def features_of(part, dataset, rows):
    part.recipe()
    fitted = fit(part, dataset)[0]
    return fitted(rows) if callable(fitted) else fitted.split(rows)[1]


def unit(features):
    features = np.asarray(features)
    return features / np.linalg.norm(features, axis=1, keepdims=True)


@pytest.mark.parametrize("damage", ["renamed", "reshaped"])
@pytest.mark.parametrize("name", ["bert", "sentences", "nested", "vit"])
def test_a_weight_that_the_features_need_must_be_in_the_checkpoint(models, tmp_path, name, damage):
    folder = shutil.copytree(models / name, tmp_path / "model")
    weights = load_file(file := next(folder.rglob("model.safetensors")))
    key = next(key for key in weights if "layer" in key and key.endswith(".bias"))
    lost = weights.pop(key)
    weights |= {"gated.bias": lost} if damage == "renamed" else {key: np.tile(lost, 2)}
    save_file(weights, file, {"format": "pt"})
    for user in users_of(folder, tmp_path):
        with pytest.raises(InputError, match="random weights: its checkpoint lacks"):
            features_of(*user)


def test_a_model_without_its_vocabulary_is_refused(models, tmp_path):
    folder = shutil.copytree(models / "bert", tmp_path / "model")
    (folder / "vocab.txt").unlink()
    for user in users_of(folder, tmp_path):
        with pytest.raises(InputError, match="has no vocabulary"):
            features_of(*user)


def test_a_missing_pooler_does_no_harm(models, tmp_path):
    from transformers import BertForMaskedLM

    network = BertForMaskedLM.from_pretrained(models / "mlm").bert.requires_grad_(False)
    expected = unit(network(torch.tensor([[2, 5, 7, 3]])).last_hidden_state.mean(1))
    for user in users_of(models / "mlm", tmp_path):
        np.testing.assert_allclose(unit(features_of(*user)[:1]), expected, atol=1e-5)


@pytest.mark.parametrize("name", ["bert", "sentences", "vit"])
def test_a_network_with_code_of_its_own_is_refused_and_not_run(models, tmp_path, name):
    folder = shutil.copytree(models / name, tmp_path / "model")
    config = json.loads((folder / "config.json").read_text())
    config["auto_map"] = {"AutoModel": "modeling_mine.MyModel"}
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "modeling_mine.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()")
    for user in users_of(folder, tmp_path):
        with pytest.raises(InputError, match=r"needs code of its own \(modeling_mine.MyModel\)"):
            features_of(*user)
    assert not (tmp_path / "ran").exists()


def test_a_module_of_sentence_transformers_is_not_run_either(models, tmp_path):
    folder = shutil.copytree(models / "sentences", tmp_path / "model")
    listed = json.loads((folder / "modules.json").read_text())
    listed[1]["type"] = "my_pooling.Pooling"
    (folder / "modules.json").write_text(json.dumps(listed))
    (folder / "my_pooling.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()")
    with pytest.raises(InputError, match="my_pooling"):
        fit(Pretrained(model=str(folder)), texts_of(tmp_path, TEXTS))
    assert not (tmp_path / "ran").exists()


def states_of(folder, **config):
    from transformers import AutoModel

    with torch.no_grad():
        return AutoModel.from_pretrained(folder, **config)(PIXELS).last_hidden_state


def test_a_masked_autoencoder_sees_every_patch(models, tmp_path):
    expected = unit(states_of(models / "mae", mask_ratio=0.0)[:, 0])
    for user in users_of(models / "mae", tmp_path):
        first, second = features_of(*user), features_of(*user)
        np.testing.assert_array_equal(first, second)
        np.testing.assert_allclose(unit(first), expected, atol=1e-4)


@pytest.mark.parametrize("name", ["ijepa", "siglip", "swin"])
def test_without_a_class_token_the_tokens_are_averaged(models, tmp_path, name):
    expected = unit(states_of(models / name).mean(1))
    for user in users_of(models / name, tmp_path):
        np.testing.assert_allclose(unit(features_of(*user)), expected, atol=1e-4)


def test_feature_maps_are_pooled(models, tmp_path):
    means = states_of(models / "convnext").mean((2, 3))
    frozen, backbone = users_of(models / "convnext", tmp_path)
    normalised = torch.nn.functional.layer_norm(means, [8], eps=1e-12)
    np.testing.assert_allclose(features_of(*frozen), unit(normalised), atol=1e-4)
    np.testing.assert_allclose(features_of(*backbone), means, atol=1e-4)


def test_a_state_that_names_no_pooling_keeps_its_first_token(models, tmp_path):
    expected = unit(states_of(models / "ijepa")[:, 0])
    for part, dataset, rows in users_of(models / "ijepa", tmp_path):
        state = fit(part, dataset)[1]
        older = {key: value for key, value in state.settings.items() if key != "pooling"}
        found = part.restore(replace(state, settings=older), [])(rows)
        np.testing.assert_allclose(unit(found), expected, atol=1e-4)


@pytest.mark.parametrize("was_copied", [False, True])
@pytest.mark.parametrize("had_onnx", [False, True])
def test_a_saved_model_ignores_added_files_but_not_changed_ones(
    models, tmp_path, was_copied, had_onnx
):
    folder = shutil.copytree(models / "bert", tmp_path / "model")
    (folder / "onnx").mkdir()
    part = Pretrained(model=str(folder))
    transform, state = fit(part, texts_of(tmp_path, TEXTS))
    expected = transform(TEXTS)
    if had_onnx:  # Release 0.2 counted the files of other runtimes.
        (folder / "onnx/first.json").write_text("{}")
        digest = digest_of_files(sorted(filter(os.path.isfile, folder.rglob("*"))))
        state = replace(state, settings=state.settings | {"digest": digest})
    added = {
        "onnx/config.json": "{}",
        "notes.txt": "",
        # With these, the libraries would load something else.
        "tokenizer_config.json": json.dumps({"cls_token": "[MASK]"}),
        "modules.json": "[]",
    }
    for name, text in added.items():
        (folder / name).write_text(text)
        if was_copied:
            os.utime(folder / name, (0, 0))
    np.testing.assert_array_equal(part.restore(state, [])(TEXTS), expected)
    (folder / "vocab.txt").write_text("\n".join(reversed(WORDS)))
    with pytest.raises(InputError, match="have changed since"):
        part.restore(state, [])
