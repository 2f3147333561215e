import numpy as np
import pytest
import torch
from image_sets import as_rows, noise_images
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy
from training_jobs import TINY, VIEWS, mask_of

from pretextlab.encoders.pretext.views.image import ImageView
from pretextlab.nn.context_encoder import SIZES, ContextEncoderNet
from pretextlab.nn.inpainting import Inpainting
from pretextlab.nn.masking import Masking, augmented
from pretextlab.nn.trainable import RandomNumbers
from pretextlab.nn.trainer import Trainer, TrainingSettings

CPU = torch.device("cpu")
IMAGES = torch.tensor(noise_images(6))


@pytest.mark.parametrize("kind", ["center", "half", "stripes", "box", "random_blocks"])
def test_no_hidden_pixel_reaches_the_network(kind):
    mask = mask_of(kind)
    network = ContextEncoderNet(mask, TINY).eval()
    inputs, targets, counted = network.masking.split(IMAGES, RandomNumbers(0, CPU))
    hidden = (
        counted[:, 0] if kind == "random_blocks" else torch.tensor(mask.hidden).expand(6, -1, -1)
    )
    flipped = torch.where(hidden[..., None], 255 - IMAGES, IMAGES)
    other_inputs, other_targets, _ = network.masking.split(flipped, RandomNumbers(0, CPU))
    assert torch.equal(inputs, other_inputs)
    assert not torch.equal(targets, other_targets)

    changed = torch.where(torch.tensor(mask.hidden)[..., None], 255 - IMAGES, IMAGES)
    for output in ("bottleneck", "decoder"):
        assert torch.equal(network.psi(IMAGES, output), network.psi(changed, output))
        assert not torch.equal(network.psi(IMAGES, output), network.psi(255 - IMAGES, output))


@pytest.mark.parametrize("kind", VIEWS)
def test_the_networks_target_is_the_views_x2(kind):
    masking = Masking(mask_of(kind))
    _, targets, _ = masking.split(IMAGES, RandomNumbers(0, CPU))
    _, x2 = ImageView(masking.mask, 0).split(as_rows(IMAGES.numpy()))
    np.testing.assert_allclose(masking.as_x2(targets), x2, atol=1e-5)


@pytest.mark.parametrize("kind", VIEWS)
def test_a_perfect_prediction_completes_the_image(kind):
    masking = Masking(mask_of(kind))
    whole = masking.completed(*masking.split(IMAGES, RandomNumbers(0, CPU)))
    np.testing.assert_allclose(whole.permute(0, 2, 3, 1), IMAGES / 127.5 - 1, atol=1e-4)


def test_each_image_gets_blocks_of_its_own():
    _, _, counted = Masking(mask_of("random_blocks")).split(IMAGES, RandomNumbers(0, CPU))
    assert counted.float().mean((1, 2, 3)).tolist() == [0.25] * 6
    assert len(counted.unique(dim=0)) == 6


def test_augmentation_mirrors_and_shifts():
    image = IMAGES[0].numpy()
    padded = [np.pad(each, [(1, 1), (1, 1), (0, 0)], "edge") for each in (image, image[:, ::-1])]
    expected = {
        p[y : y + 16, x : x + 16].tobytes() for p in padded for y in range(3) for x in range(3)
    }
    found = augmented(IMAGES[:1].expand(300, -1, -1, -1), RandomNumbers(0, CPU))
    assert {each.numpy().tobytes() for each in found} == expected


@pytest.mark.parametrize("shape", [(4, 4, 1), (8, 8, 1), (13, 50, 3), (200, 200, 1)])
@pytest.mark.parametrize("kind", ["center", "denoise"])
def test_any_image_size_gives_predictions_of_the_targets_shape(shape, kind):
    network = ContextEncoderNet(mask_of(kind, shape), TINY)
    inputs, targets, _ = network.masking.split(
        torch.tensor(noise_images(2, shape)), RandomNumbers(0, CPU)
    )
    assert network(inputs).shape == targets.shape


def test_one_backward_pass_gives_each_player_its_own_gradient():
    objective = Inpainting(mask_of("center"), TINY, adversarial=0.3)
    inputs, targets, counted = objective.prepare((IMAGES,), RandomNumbers(0, CPU))
    objective(inputs, targets, counted)["loss"].backward()

    judge, made, ones = objective.discriminator, objective.model(inputs), torch.ones(6, 1)
    painter_loss = 0.7 * (made - targets).square().mean() + 0.3 * cross_entropy(judge(made), ones)
    judge_loss = cross_entropy(judge(targets), ones) + cross_entropy(judge(made.detach()), 0 * ones)
    for player, loss in ((objective.model, painter_loss), (judge, judge_loss)):
        weights = list(player.parameters())
        for weight, expected in zip(weights, torch.autograd.grad(loss, weights), strict=True):
            torch.testing.assert_close(weight.grad, expected)


@pytest.mark.slow
def test_the_reference_model_has_71_million_weights_and_takes_a_step():
    objective = Inpainting(mask_of("center", (128, 128, 3)), SIZES["reference"], 0.001)
    assert round(sum(each.numel() for each in objective.model.parameters()) / 1e6) == 71
    convolutions = [each for each in objective.model.encoder.modules() if hasattr(each, "stride")]
    assert [each.out_channels for each in convolutions] == [64, 64, 128, 256, 512]
    trainer = Trainer(objective, TrainingSettings(1, 2, 0.002), CPU)
    before = [each.flatten()[:64].clone() for each in objective.parameters()]
    values = trainer.step((torch.tensor(noise_images(2, (128, 128, 3))),), 0.002)
    assert values["loss"].isfinite()
    for old, new in zip(before, objective.parameters(), strict=True):
        assert not torch.equal(old, new.flatten()[:64])
