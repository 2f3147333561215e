"""A part of the user's that cannot work is named before any training starts."""

import pytest
import torch
from encoding import fit, number_rows, table_of
from torch import nn

import pretextlab
from pretextlab import progress
from pretextlab.parts.registry import resolve


class Faulty(pretextlab.Objective):
    fault: str = ""

    def build(self, backbone):
        heads = {"projector": nn.Linear(backbone.width + (self.fault == "width"), 4)}
        others = {"list": [heads["projector"]], "number": heads | {"count": 0}}
        return (others | {"name": {"backbone": backbone}}).get(self.fault, heads)

    def views(self, batch):
        return None if self.fault == "no views" else super().views(batch)

    def embed(self, net, *views):
        left, right = super().embed(net, *views)
        if self.fault == "frozen":
            return [net.projector(net.backbone(view).detach()) for view in views]
        return torch.cat([left, right]) if self.fault == "joined" else (left, right)

    def loss(self, net, left, right):
        errors = (left - right).square().sum(1)
        if self.fault == "whole batch":
            errors = errors.topk(20).values
        if self.fault == "product":
            errors = left @ right
        if self.fault == "unsaved":
            net.last = right.detach()
        return {
            "each row": errors,
            "detached": errors.mean().detach(),
            "float": errors.mean().item(),
            "unnamed": {"error": errors.mean()},
            "odd name": {"loss": errors.mean(), "top@1": errors.max()},
            "nan": (-1 - errors).log().mean(),
        }.get(self.fault, errors.mean())

    def after_step(self, net, progress):
        if self.fault == "teacher":
            net.teacher.follow(0.9)


class Flattening(pretextlab.Augmentation):
    def augment(self, rows, draws):
        return rows.flatten(1) if rows.dim() > 2 else rows[:, 1:]


class Forgetful(pretextlab.Optimizer):
    def build(self, groups):
        torch.optim.SGD(groups)


def faulty(fault):
    return {"objective": Faulty(fault=fault)}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (faulty("list"), "`build` of the objective .*Faulty returned .* Return a dict"),
        (faulty("number"), "as 'count'. A checkpoint holds only modules and tensors"),
        (faulty("name"), "the name 'backbone', which is taken"),
        (faulty("no views"), r"`views` .* returned \[None\]"),
        (faulty("width"), r"`embed` .* failed .* given \[a tensor \(32, 1, 12, 12\), a tensor"),
        (faulty("joined"), r"For 7 rows, `embed` .* returned \[a tensor \(14, 4\)\]"),
        (faulty("product"), r"`loss` .* failed at test_faulty_parts.py, line \d+ \(RuntimeError"),
        (faulty("each row"), r"returned a tensor \(7,\) as 'loss'. Return a tensor with a single"),
        (faulty("float"), "returned an object of type float"),
        (faulty("unnamed"), 'Name the one to minimise "loss"'),
        (faulty("odd name"), "names a figure 'top@1'"),
        (faulty("nan"), "`loss` .* is nan at the first step"),
        (faulty("detached"), "has no gradient"),
        (faulty("frozen"), "gives the backbone no gradient"),
        (faulty("unsaved"), "sets net.last, which a checkpoint would lose"),
        (faulty("teacher"), "`after_step` .* no attribute 'teacher'"),
        ({"augmentation": Flattening}, r"Flattening was given .* returned a tensor \(7, 256\)"),
        ({"optimizer": Forgetful}, "Forgetful failed .* returned None, and no torch optimizer"),
        ({"backbone": nn.Identity}, r"Identity failed \(for 3 rows it gave a tensor \(3, 1, 8, 8"),
        ({"backbone": lambda: None}, r"failed \(it gave None\)"),
    ],
)
def test_a_run_stops_before_any_method_trains(settings, message):
    small = {"kind": "joint_embedding", "batch_size": 32, "epochs": 1}
    if "backbone" not in settings:
        small["widths"] = [4]
    methods = {"sound": {"encoder": small}, "faulty": {"encoder": small | settings}}
    events = []
    with progress.listening(events.append), pytest.raises(pretextlab.InputError, match=message):
        pretextlab.run({"source": {"kind": "digits"}, "methods": methods})
    assert not [event for event in events if isinstance(event, progress.Losses)]


def on_a_table(tmp_path, **settings):
    given = {"kind": "joint_embedding", "of": {"kind": "columns"}, "epochs": 1, "widths": [4]}
    rows = number_rows(torch.arange(96.0).sin().view(32, 3).numpy())
    return fit(resolve("encoder", given | settings), table_of(tmp_path, rows))[0](rows)


@pytest.mark.parametrize(
    ("augmentation", "message"),
    [(Flattening, r"returned a tensor \(7, 2\)"), ("blur", "blur takes only images")],
)
def test_on_features_the_trial_comes_once_they_are_known(augmentation, message, tmp_path):
    with pytest.raises(pretextlab.InputError, match=message):
        on_a_table(tmp_path, augmentation=augmentation)


def test_a_method_that_needs_its_whole_batch_is_not_refused(tmp_path):
    assert on_a_table(tmp_path, **faulty("whole batch")).shape == (32, 4)
