"""Winograd's convolution equals torch's, and is used only where it gains."""

from contextlib import nullcontext

import pytest
import torch
from hypothesis import example, given, settings
from hypothesis import strategies as st
from torch.nn.functional import conv2d, max_pool2d
from torch.utils.flop_counter import FlopCounterMode

from pretextlab.nn.winograd import WinogradConv2d, convolve


def plain(maps, weight, pool):
    maps = conv2d(maps, weight, padding=1)
    return max_pool2d(maps, 2, ceil_mode=True) if pool else maps


def with_gradients(function, maps, weight, pool):
    inputs = maps.detach().requires_grad_(), weight.detach().requires_grad_()
    result = function(*inputs, pool=pool)
    direction = torch.arange(result.numel()).view(result.shape).float().sin().to(result.dtype)
    return result.detach(), *torch.autograd.grad(result, inputs, direction)


def normal(*shape):
    return torch.randn(shape, generator=torch.Generator().manual_seed(sum(shape)))


few, sides = st.integers(1, 4), st.integers(1, 32)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(few, few, few, sides, sides, st.booleans(), st.booleans())
@example(70, 2, 64, 12, 18, True, True)  # Several chunks, the last one shorter.
@example(2, 2, 2, 16, 22, True, False)  # Pooled within tiles that reach past the edge.
def test_any_shape_gives_the_plain_values_and_gradients(
    rows, channels, outputs, height, width, pool, channels_last
):
    maps, weight = normal(rows, channels, height, width), normal(outputs, channels, 3, 3)
    if channels_last:
        maps = maps.contiguous(memory_format=torch.channels_last)
    ours, theirs = (
        with_gradients(function, maps.double(), weight.double(), pool)
        for function in (convolve, plain)
    )
    torch.testing.assert_close(ours, theirs, rtol=0, atol=1e-9)


@pytest.mark.parametrize("side", [3, 6, 8, 12, 31])
def test_float32_keeps_five_digits(side):
    maps, weight = normal(8, 32, side, side).relu(), normal(16, 32, 3, 3)
    exact = with_gradients(plain, maps.double(), weight.double(), pool=False)
    for ours, theirs in zip(with_gradients(convolve, maps, weight, False), exact, strict=True):
        assert (ours - theirs).norm() < 1e-5 * theirs.norm()


def test_training_takes_fewer_operations_and_keeps_channels_last():
    layer, counts = WinogradConv2d(32, 64, pool=True), []
    maps = normal(16, 32, 12, 12).requires_grad_()
    for training in (False, True):
        with FlopCounterMode(display=False) as counter:
            result = layer.train(training)(maps)
        counts.append(counter.get_total_flops())
    assert counts[1] < 0.4 * counts[0]
    (gradient,) = torch.autograd.grad(result.sum(), maps)
    # In another layout, the backward pass of a batch norm takes many times as long.
    assert all(each.is_contiguous(memory_format=torch.channels_last) for each in (result, gradient))


@pytest.mark.parametrize("case", ["evaluation", "autocast", "few rows", "large maps"])
def test_elsewhere_it_is_exactly_the_plain_convolution(case):
    layer = WinogradConv2d(32, 64, pool=True).train(case != "evaluation")
    maps = normal(2 if case == "few rows" else 64, 32, 24 if case == "large maps" else 6, 6)
    with torch.autocast("cpu") if case == "autocast" else nullcontext():
        assert torch.equal(layer(maps), plain(maps, layer.weight, pool=True))


@pytest.mark.slow
def test_an_export_holds_the_plain_convolution_for_any_number_of_rows():
    layer, maps = WinogradConv2d(32, 64, pool=True), normal(64, 32, 6, 6)
    program = torch.export.export(layer, (maps,), dynamic_shapes=[{0: torch.export.Dim("rows")}])
    for rows in (maps, maps[:3]):
        assert torch.equal(program.module()(rows), plain(rows, layer.weight, pool=True))
