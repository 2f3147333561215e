"""Small generated data, tiny networks, and the runs of them."""

import io
import json

import numpy as np
import pandas as pd
from PIL import Image
from torch import nn

import pretextlab
from pretextlab import progress

TUNING = {"kind": "finetune", "epochs": 6, "batch_size": 16, "learning_rates": [0.02]}
TINY_HUB = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}


def network(**settings):
    small = {"epochs": 1, "batch_size": 30, "projector": [16, 8], "device": "cpu"}
    widths = {} if {"backbone", "model", "of"} & set(settings) else {"widths": [8, 16]}
    return {"kind": "joint_embedding", **small, **widths, **settings}


def run(source, methods, budgets=(10, "all"), mlflow=False, **keys):
    """The summary."""
    evaluation = {"budgets": list(budgets), "draws": 2}
    spec = {"source": source, "methods": methods, "evaluation": evaluation, **keys}
    return pretextlab.run(spec | {"diagnostics": {"enabled": False}}, mlflow=mlflow).summary


def trainings_in(work):
    """What `work` returns, and how many self-supervised trainings began meanwhile."""
    events = []
    with progress.listening(events.append):
        found = work()
    return found, sum(isinstance(one, progress.Losses) and one.step == 1 for one in events)


def points(summary, name):
    """The method's points of the main metric."""
    wanted = (name, summary["metric"])
    return [one for one in summary["curves"] if (one["features"], one["metric"]) == wanted]


def slanted(count, side=16, seed=0):
    """Noisy images with stripes that rise or fall, so that a mirror image is of the other class."""
    random, places = np.random.default_rng(seed), np.arange(side) * 16 / side
    rises = np.arange(count) % 2
    waves = places[:, None] + (2 * rises[:, None, None] - 1) * places
    stripes = 128 + 80 * np.sin(waves + random.uniform(0, 7, (count, 1, 1)))
    images = stripes[..., None] + random.normal(0, 15, (count, side, side, 3))
    return images.clip(0, 255).astype(np.uint8), np.array(["falls", "rises"])[rises]


def image_source(path, images, labels, test=30, **settings):
    """The last `test` images are the test rows."""
    files = []
    for image in images:
        Image.fromarray(image).save(file := io.BytesIO(), "PNG")
        files.append(file.getvalue())
    split = np.where(np.arange(len(images)) < len(images) - test, "train", "test")
    pd.DataFrame({"image": files, "label": labels, "split": split}).to_parquet(path)
    source = {"kind": "images", "path": str(path), "label": "label", "split": "split"}
    return source | {"size": images.shape[1], **settings}


def table_source(path, rows, test=30, **settings):
    split = np.where(np.arange(len(rows)) < len(rows) - test, "train", "test")
    rows.assign(split=split).to_csv(path, index=False)
    return {"kind": "table", "path": str(path), "split": "split", **settings}


def measurements(count=120, seed=0):
    """Its label is a number with a large offset."""
    random = np.random.default_rng(seed)
    rows = pd.DataFrame(random.normal(size=(count, 3)).round(3), columns=[*"abc"])
    rows["kind"] = random.choice(["x", "y", "z"], count)
    return rows.assign(label=1.7e9 + 10 * rows["a"] + 5 * (rows["kind"] == "x"))


def reviews(count=120, seed=0):
    random = np.random.default_rng(seed)
    labels = random.choice(["red", "green"], count)
    words = ["apple", "pear", "plum", "fig", "lime", "date"]
    texts = [" ".join([label, *random.choice(words, 5)]) for label in labels]
    return pd.DataFrame({"text": texts, "label": labels})


def hub_model(folder, kind):
    import transformers as hf

    if kind == "text":
        config = hf.BertConfig(vocab_size=8, intermediate_size=8, **TINY_HUB)
        hf.BertModel(config).save_pretrained(folder)
        words = "[PAD] [UNK] [CLS] [SEP] [MASK] red green apple"
        (folder / "vocab.txt").write_text(words.replace(" ", "\n"))
    else:
        config = hf.ViTConfig(image_size=16, patch_size=8, intermediate_size=8, **TINY_HUB)
        hf.ViTModel(config).save_pretrained(folder)
        steps = {"image_processor_type": "ViTImageProcessor"}
        (folder / "preprocessor_config.json").write_text(json.dumps(steps))
    return str(folder)


def own_backbone(width=8):
    layers = nn.Conv2d(3, width, 3), nn.ReLU(), nn.AdaptiveAvgPool2d(1), nn.Dropout(0.1)
    return nn.Sequential(*layers, nn.Flatten())
