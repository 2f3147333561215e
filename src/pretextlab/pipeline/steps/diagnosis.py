"""The terms of the paper's bound for one pretext, from the labels at hand."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from functools import partial

import numpy as np
import pyarrow as pa
from pydantic import JsonValue

from pretextlab.arrays import Array
from pretextlab.diagnostics.agreement import UNLABELLED, agreement
from pretextlab.encoders.base import Training, in_batches
from pretextlab.encoders.blocks import Blocks
from pretextlab.encoders.pretext.encoder import Pretext
from pretextlab.encoders.pretext.learners.task import all_targets
from pretextlab.encoders.pretext.pairing.base import Pairing, Pairs
from pretextlab.encoders.pretext.pairing.neighbours import WalkPairs
from pretextlab.encoders.pretext.pairing.within_class import WithinClass, draw_pairs, spread_evenly
from pretextlab.evaluation.labels import Labels
from pretextlab.execution.imports import importing
from pretextlab.pipeline.steps.protocols import LearningCurves
from pretextlab.pipeline.steps.results import CurveLabels, Data, Diagnosis, Fitted
from pretextlab.pipeline.steps.workspace import Workspace
from pretextlab.ridge.collapse import collapse, count_pairs
from pretextlab.seeds import generator, sample_rows
from pretextlab.sources.blocks import Block
from pretextlab.sources.classes import class_codes, label_values
from pretextlab.sources.dataset import LABEL, LATENT
from pretextlab.spec.evaluation import Diagnostics
from pretextlab.store.store import Draft

# How many walks, from labelled rows, show whether neighbours share a class.
WALKS = 50_000
NOT_FOR_TAGS = (
    "No pretext or pairing was diagnosed: eps_CI is measured given a row's one class or number, "
    "and the labels are tags."
)


@dataclass(frozen=True)
class _Partners:
    """The pairs within one block. Rows are named by their positions among all training rows."""

    rows: Array
    """(m,) the labelled rows that have partners."""
    means: Array
    """(m, d2) the mean X2 of each one's partners."""
    left: Array
    """With `right`, the two rows of each pair in a sample of pairs."""
    right: Array
    steps: int | None
    """The length of the walks, if the pairs come from walks among neighbours."""


def diagnose(
    workspace: Workspace,
    data: Data,
    labels: CurveLabels,
    psi: Fitted[Pretext],
    settings: Diagnostics,
    curves: LearningCurves,
) -> Diagnosis:
    """Estimate eps_CI, beta and the other terms of the bound, for the smallest budget of labels."""
    pairing, seed = psi.part.pairing, curves.seed
    budgets = (budget.n_labels for budget in curves.budgets(workspace.labels(labels)))
    n_labels = next(filter(None, budgets), labels.train)
    # The column within whose classes the pretext's pairs were drawn, if there is one.
    drawn_in = {"label": LABEL, "latent": LATENT}.get(pairing.given)
    # Pairs within the first label need not agree on a second one.
    agree = drawn_in in (labels.column, LATENT)

    def build(draft: Draft) -> Mapping[str, object]:
        with importing:
            from pretextlab.diagnostics import bound

        dataset, labelled = workspace.dataset(data), workspace.labels(labels)
        if labelled.task == "tags":
            return {"flags": [NOT_FOR_TAGS]}
        view = workspace.restore(psi.inputs[0])
        kept = sample_rows(len(labelled.train), settings.max_rows, seed, "diagnosis")
        partners, about_pairs = None, dict[str, JsonValue]()
        if (
            not isinstance(pairing, WithinClass)
            and workspace.restore(psi.fit_inputs[0]) is not None
        ):
            # Only the row that gives X1 needs a label: its partners may be any training rows.
            training = workspace.training(
                data, [psi.inputs[0], psi.fit_inputs[0]], seed, labels=False
            )
            blocks = training.blocks if pairing.within_blocks else Blocks.whole(training)
            kept, partners, about_pairs = _partners(blocks, labelled, kept, settings.max_rows)
        rows = dataset.take("train", labelled.train_rows[kept])
        if drawn_in:
            known = rows[drawn_in].is_valid().to_numpy()
            kept, rows = kept[known], rows.filter(known)
        x1, x2 = view.split(rows)
        y, latent = labelled.train[kept], _latent(rows, pairing)
        some = rows.take(np.arange(0, len(rows), -(-len(rows) // bound.RANK_ROWS)))
        return about_pairs | bound.diagnose(
            x1,
            x2,
            y,
            classes=labelled.classes is not None,
            latent=latent,
            pairs=_class_pairs(rows[drawn_in], pairing, seed) if drawn_in else None,
            mean_partners=partners,
            given=pairing.given if isinstance(pairing, WithinClass) and agree else "none",
            psi=in_batches(workspace.restore(psi), some),
            pretext_loss=psi.ref.facts.get("pretext_loss"),
            n_labels=n_labels,
            features=settings.features,
            seed=seed,
        )

    recipe = {
        "version": 6,
        "inputs": [ref.digest for ref in (data, labels, psi)],
        "settings": [settings.model_dump(exclude={"pairs"}), n_labels, seed],
    }
    return Diagnosis(workspace.store.make("diagnosis", recipe, build))


def _latent(rows: pa.Table, pairing: Pairing) -> Array | None:
    """Return the latent variable (n,) to condition on beside the label, if every row has one.

    Pairs within the label or among neighbours are judged given the label alone.
    """
    if pairing.given not in ("none", "latent") or LATENT not in rows.column_names:
        return None
    column = rows[LATENT]
    if column.null_count:
        return None
    return label_values(column)[0]


def _class_pairs(column: pa.ChunkedArray, pairing: Pairing, seed: int) -> tuple[Array, Array]:
    """Draw pairs of the diagnosed rows within the classes of `column`, as the pretext did."""
    classes = class_codes(column)[0]
    alone = np.bincount(classes)[classes] < 2
    return draw_pairs(np.where(alone, UNLABELLED, classes), pairing.pairs, seed)


def _partners(
    blocks: Blocks[Training], labelled: Labels, kept: Array, enough: int
) -> tuple[Array, Array, dict[str, JsonValue]]:
    """Find the partners of the labelled rows at `kept`, or of `enough` labelled rows.

    Returns:
        The positions in `labelled` of the rows that have partners (m,), the mean X2 of each one's
        partners (m, d2), and facts about the pairs, such as how often they share a class.
    """
    # A block is a sample of all rows, so where labels abound a few blocks hold enough of them.
    count = min(math.ceil(blocks.count * enough / len(labelled.train)), blocks.count)
    rows = labelled.train_rows[kept] if count == blocks.count else labelled.train_rows
    of_block = partial(_in_block, labelled.train_rows, rows, WALKS // count)
    found = replace(blocks, count=count).map(of_block, "Finding the labelled rows' partners")
    parts = [one for one in found if one]
    columns = zip(*((one.rows, one.means, one.left, one.right) for one in parts), strict=True)
    paired, means, left, right = map(np.concatenate, columns)
    order = np.argsort(paired)[sample_rows(len(paired), enough, 0, "diagnosis")]
    classes = None
    if labelled.classes is not None:
        classes = np.full(max(left.max(), right.max(), labelled.train_rows[-1]) + 1, UNLABELLED)
        classes[labelled.train_rows] = labelled.train
    facts = asdict(agreement(left, right, classes))
    if parts[0].steps is not None:
        facts["steps"] = parts[0].steps
    return np.searchsorted(labelled.train_rows, paired[order]), means[order], facts


def _in_block(labelled: Array, wanted: Array, walks: int, block: Training) -> _Partners | None:
    """Find the `wanted` rows' partners in one block. None if it holds no `labelled` row."""
    dataset, (view, pairs) = block.dataset, block.inputs
    positions = (
        dataset.positions if isinstance(dataset, Block) else np.arange(dataset.count("train"))
    )
    starts = np.flatnonzero(np.isin(positions, labelled))
    if not len(starts):
        return None
    paired, means = _mean_partners(pairs, all_targets(dataset, view))
    kept, steps = np.isin(positions[paired], wanted), None
    if isinstance(pairs, WalkPairs):
        # A walk from a row without a label would tell nothing.
        random = generator(block.seed, "diagnosed walks")
        left = starts[spread_evenly(len(starts), walks, random)]
        right, steps = pairs.walk.draw(left, random), pairs.walk.steps
    else:
        left, right = pairs.indices()
    return _Partners(positions[paired[kept]], means[kept], positions[left], positions[right], steps)


def _mean_partners(pairs: Pairs, X2: Array) -> tuple[Array, Array]:
    """Return the rows that have partners (m,), and the mean X2 of each one's partners (m, d2)."""
    if isinstance(pairs, WalkPairs):
        return np.arange(len(X2)), pairs.walk.expected(X2)
    collapsed = collapse(count_pairs(*pairs.indices(), len(X2)), X2)
    return collapsed.rows, collapsed.means
