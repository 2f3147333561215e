"""The small perceptron between a backbone's features and a loss."""

from itertools import pairwise

from torch import nn


class Projector(nn.Sequential):
    """Linear layers, with batch norm and ReLU between them: (n, widths[0]) -> (n, widths[-1]).

    Args:
        widths: Those of the input, of each hidden layer, and of the output.

    Example:
        >>> import torch
        >>> Projector(256, 512, 128)(torch.randn(4, 256)).shape
        torch.Size([4, 128])
    """

    def __init__(self, *widths: int) -> None:
        super().__init__()
        for inputs, hidden in pairwise(widths[:-1]):
            linear = nn.Linear(inputs, hidden, bias=False)
            self.extend([linear, nn.BatchNorm1d(hidden), nn.ReLU(inplace=True)])
        self.append(nn.Linear(widths[-2], widths[-1], bias=False))
