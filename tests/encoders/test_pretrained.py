import json
import shutil
import sys

import numpy as np
import pyarrow as pa
import pytest
from encoding import fit, image_rows, images_of, number_rows, table_of, texts_of
from safetensors.numpy import load_file, save_file

import pretextlab
from pretextlab.encoders.class_names import ClassNames
from pretextlab.encoders.pretext.views.sentence_encoder import SentenceEncoder
from pretextlab.encoders.pretext.views.text import Sentences
from pretextlab.encoders.pretrained.encoder import Pretrained
from pretextlab.encoders.pretrained.files import find_model
from pretextlab.errors import InputError

pytestmark = pytest.mark.slow

WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "topic", "red", "green", "apple"]
TINY = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 8}
TEXTS = pa.table({"text": ["red apple", "green", None]})
IMAGES = np.random.default_rng(0).integers(256, size=(3, 32, 32, 3), dtype=np.uint8)


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    """Tiny models with random weights, saved as their libraries save them."""
    library = pytest.importorskip("sentence_transformers")
    import transformers as hf

    folder = tmp_path_factory.mktemp("models")
    hf.BertModel(hf.BertConfig(vocab_size=len(WORDS), **TINY)).save_pretrained(folder / "bert")
    (folder / "bert/vocab.txt").write_text("\n".join(WORDS))
    prompts = {"prompts": {"mine": "topic "}, "default_prompt_name": "mine"}
    sentences = library.SentenceTransformer(str(folder / "bert"), **prompts)
    sentences[1] = type(sentences[1])(8, pooling_mode="cls")
    sentences.save(str(folder / "first_token"), create_model_card=False)
    config = hf.ViTConfig(image_size=32, patch_size=8, **TINY)
    hf.ViTForImageClassification(config).save_pretrained(folder / "vit")
    steps = {"image_processor_type": "ViTImageProcessor", "size": {"height": 32, "width": 32}}
    steps |= {"image_mean": [0.25] * 3, "image_std": [2] * 3}
    (folder / "vit/preprocessor_config.json").write_text(json.dumps(steps))
    t5 = hf.T5Config(vocab_size=9, d_model=4, d_kv=4, d_ff=4, num_layers=1, num_heads=1)
    hf.T5ForConditionalGeneration(t5).save_pretrained(folder / "t5")
    gpt = hf.GPT2Config(vocab_size=9, n_embd=4, n_layer=1, n_head=1)
    hf.GPT2LMHeadModel(gpt).save_pretrained(folder / "gpt")
    (folder / "pickled").mkdir()
    shutil.copy(folder / "bert/config.json", folder / "pickled")
    shutil.copytree(folder / "bert", folder / "cut")
    (folder / "cut/model.safetensors").write_bytes(b"half a download")
    return folder


def unit(tensor):
    return (tensor / tensor.norm(dim=-1, keepdim=True)).detach().numpy()


def on_the_hub(name):
    try:
        find_model(name)
    except InputError as error:
        pytest.skip(f"needs the Hugging Face hub: {error}")
    return name


def test_a_models_own_pooling_and_prompt_apply(models, tmp_path):
    import torch
    from transformers import BertModel

    network, dataset = BertModel.from_pretrained(models / "bert"), texts_of(tmp_path, TEXTS)
    plain, prompted = (
        network(torch.tensor([[WORDS.index(word) for word in text.split()]])).last_hidden_state[0]
        for text in ("[CLS] red apple [SEP]", "[CLS] topic red apple [SEP]")
    )
    model = str(models / "first_token")
    transform, state = fit(Pretrained(model=model), dataset)
    np.testing.assert_allclose(transform(TEXTS)[0], unit(prompted[0]), atol=1e-6)
    assert not state.warnings
    view, _ = fit(Sentences(target=SentenceEncoder(model=model)), dataset)
    np.testing.assert_allclose(view.split(TEXTS)[1], transform(TEXTS), atol=1e-6)
    transform, _ = fit(Pretrained(model=model, prompt=""), dataset)
    np.testing.assert_allclose(transform(TEXTS)[0], unit(plain[0]), atol=1e-6)
    transform, state = fit(Pretrained(model=str(models / "bert")), dataset)
    np.testing.assert_allclose(transform(TEXTS)[0], unit(plain.mean(0)), atol=1e-6)
    assert "names no pooling" in state.warnings[0]


def test_a_classifier_gives_its_class_token_after_its_own_preprocessing(models, tmp_path):
    import torch
    from transformers import ViTForImageClassification

    network = ViTForImageClassification.from_pretrained(models / "vit").vit
    prepared = (torch.tensor(IMAGES).permute(0, 3, 1, 2) / 255 - 0.25) / 2
    transform, _ = fit(Pretrained(model=str(models / "vit")), images_of(tmp_path, IMAGES))
    expected = unit(network(prepared).last_hidden_state[:, 0])
    np.testing.assert_allclose(transform(image_rows(IMAGES)), expected, atol=1e-5)
    grey = IMAGES[..., :1]
    larger, state = fit(Pretrained(model=str(models / "vit"), size=48), images_of(tmp_path, grey))
    assert larger(image_rows(grey)).shape == (3, 8)
    assert "set `source.size` to 48" in state.warnings[0]


def test_a_loaded_model_knows_its_encoder(models, tmp_path, monkeypatch):
    monkeypatch.setenv("PRETEXTLAB_HOME", str(tmp_path / "home"))
    model = pretextlab.FewLabelClassifier(str(models / "bert"), random_state=3)
    model.fit(["red apple", "green apple", "red", "green"], [0, 1, 0, 1]).save(tmp_path / "model")
    assert pretextlab.load(tmp_path / "model").get_params() == model.get_params()


def test_changed_weights_change_the_key_and_stop_a_saved_model(models, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(models / "bert", "mine")
    parts = [Pretrained(model="mine"), Sentences(target=SentenceEncoder(model="mine"))]
    before = [part.recipe() for part in parts]
    assert parts[0].content() == Pretrained(model=str(models / "bert")).content()
    transform, state = fit(parts[0], texts_of(tmp_path, TEXTS))
    expected = transform(TEXTS)
    monkeypatch.chdir(models)
    np.testing.assert_array_equal(parts[0].restore(state, [])(TEXTS), expected)

    monkeypatch.chdir(tmp_path)
    weights = {name: array + 0.1 for name, array in load_file("mine/model.safetensors").items()}
    save_file(weights, "other.safetensors", {"format": "pt"})
    shutil.move("other.safetensors", "mine/model.safetensors")
    assert all(part.recipe() != old for part, old in zip(parts, before, strict=True))
    with pytest.raises(InputError, match="files of the model mine have changed"):
        parts[0].restore(state, [])
    assert not np.allclose(fit(parts[0], texts_of(tmp_path, TEXTS))[0](TEXTS), expected, atol=0.01)


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("t5", "text", "generates text"),
        ("gpt", "text", "generates text"),
        ("vit", "text", "not a model of text"),
        ("bert", "image", "how to prepare images"),
        ("bert", "table", "takes text or images"),
        ("pickled", "text", "no safetensors weights"),
        ("cut", "text", "Cannot load the model"),
        ("absent", "text", "not a folder"),
        ("", "text", "no config.json"),
    ],
)
def test_a_model_that_does_not_suit_is_refused(models, tmp_path, name, data, message):
    dataset = {
        "text": texts_of(tmp_path, TEXTS),
        "image": images_of(tmp_path, IMAGES),
        "table": table_of(tmp_path, number_rows(np.eye(2))),
    }[data]
    with pytest.raises(InputError, match=message):
        fit(Pretrained(model=str(models / name)), dataset)


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(InputError, match=r"pretextlab\[hub\]"):
        Pretrained(model="any").content()


def test_minilm_knows_a_paraphrase(tmp_path):
    rows = pa.table({"text": ["A dog runs.", "Taxes rose again. " * 200, "A puppy plays."]})
    model = on_the_hub("sentence-transformers/all-MiniLM-L6-v2")
    transform, state = fit(Pretrained(model=model), texts_of(tmp_path, rows))
    dog, taxes, puppy = transform(rows)
    assert dog @ puppy > dog @ taxes + 0.2
    assert (len(dog), len(state.settings["commit"])) == (384, 40)


@pytest.mark.parametrize("size", [None, 98])
def test_dinov2_knows_another_crop_of_a_photograph(tmp_path, size):
    from sklearn.datasets import load_sample_images

    photographs = load_sample_images().images
    crops = np.array([it[80:336, at : at + 256] for it in photographs for at in (100, 180)])
    encoder = Pretrained(model=on_the_hub("facebook/dinov2-small"), size=size)
    features = fit(encoder, images_of(tmp_path, crops))[0](image_rows(crops))
    alike = features @ features.T
    assert min(alike[0, 1], alike[2, 3]) > alike[:2, 2:].max() + 0.3


@pytest.fixture(scope="module")
def siglip(tmp_path_factory):
    """A tiny model of images and text, with random weights."""
    hf, tokenizers = pytest.importorskip("transformers"), pytest.importorskip("tokenizers")
    folder = tmp_path_factory.mktemp("siglip")
    words = tokenizers.Tokenizer(
        tokenizers.models.WordLevel({word: at for at, word in enumerate(WORDS)}, "[UNK]")
    )
    words.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    hf.PreTrainedTokenizerFast(tokenizer_object=words, pad_token="[PAD]").save_pretrained(folder)
    text = TINY | {"vocab_size": len(WORDS), "max_position_embeddings": 8}
    vision = TINY | {"image_size": 32, "patch_size": 8}
    hf.SiglipModel(hf.SiglipConfig(text_config=text, vision_config=vision)).save_pretrained(folder)
    steps = {"image_processor_type": "SiglipImageProcessor", "size": {"height": 32, "width": 32}}
    (folder / "preprocessor_config.json").write_text(json.dumps(steps))
    return folder


def test_images_are_as_close_to_class_names_as_the_model_itself_finds(siglip, models, tmp_path):
    import transformers as hf

    def named(model):
        of = {"kind": "pretrained", "model": str(model)}
        return fit(ClassNames(of=of, classes=["Red", "green"]), images_of(tmp_path, IMAGES))[0]

    tokens = hf.PreTrainedTokenizerFast.from_pretrained(siglip)(
        ["a photo of red.", "a photo of green."], padding="max_length", max_length=8
    ).convert_to_tensors("pt")
    pixels = hf.AutoImageProcessor.from_pretrained(siglip)(list(IMAGES), return_tensors="pt")
    found = hf.SiglipModel.from_pretrained(siglip)(**tokens, **pixels)
    expected = unit(found.image_embeds) @ unit(found.text_embeds).T
    np.testing.assert_allclose(named(siglip)(image_rows(IMAGES))[:, -2:], expected, atol=1e-5)
    assert np.abs(expected[:, 0] - expected[:, 1]).min() > 1e-4
    with pytest.raises(InputError, match="cannot compare class names with images"):
        named(models / "vit")
