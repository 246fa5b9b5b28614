"""`MotionNet` for a CPU, without torch's cost for each call, which is most of the time for a few dozen actors.

Each row's sums are made in one order, so an actor's plan does not depend on who else is in the batch.
"""

from functools import cache

import numba
import numpy as np
import torch
from torch import Tensor, nn

from lw_core.caching import weak_cache
from lw_core.models.kernels import kernel
from lw_core.models.layers import time_features
from lw_core.models.motion import MotionNet
from lw_core.models.simd import WIDE, load, plus_product, store

PANEL = 2 * WIDE
"""A layer's outputs are made so many at a time, whose sums stay in the processor's registers."""
_LOWEST = np.float32(-80)
"""The exponential of minus this still fits a float32."""


def on_cpu(network: MotionNet) -> "CpuMotionNet":
    # Any training changes the last layer.
    return _copied(network, network.plan_out.weight.detach().numpy().tobytes())


@weak_cache(2)
def _copied(network: MotionNet, version: bytes) -> "CpuMotionNet":
    return CpuMotionNet(network)


class CpuMotionNet:
    def __init__(self, network: MotionNet) -> None:
        self.own_in, self.alone = _Linear(network.own_in), _Residuals(network.alone)
        self.other_in, self.query = _Linear(network.other_in), _Linear(network.query)
        self.other, self.others = _Residuals(network.other), _Linear(network.others)
        self.together, self.blocks = _Residuals(network.together), _Residuals(network.blocks)
        self.plan_in, self.plan_out = _Linear(network.plan_in), _Linear(network.plan_out)

    def context(self, own: np.ndarray, others: np.ndarray) -> np.ndarray:
        hidden = self.alone(self.own_in(own))
        row, slot = others[..., 0].nonzero()
        pooled = np.zeros((*others.shape[:2], self.query.outputs), np.float32)
        if len(row):
            each = self.other(self.other_in(others[row, slot]) + self.query(_normed(hidden))[row])
            pooled[row, slot] = np.maximum(each, 0) + np.log1p(np.exp(-np.abs(each)))
        return self.together(hidden + self.others(pooled.max(1)))

    def __call__(self, x: Tensor, t: Tensor, context: np.ndarray) -> Tensor:
        """All rows are at one time."""
        inputs = np.empty((len(context), self.plan_in.inputs), np.float32)
        inputs[:, : x.shape[1]], inputs[:, x.shape[1] :] = x.numpy(), _time_features(float(t.numpy()[:1].sum()))
        return torch.from_numpy(self.plan_out(self.blocks(self.plan_in(inputs) + context)))


@cache
def _time_features(t: float) -> np.ndarray:
    return time_features(torch.tensor(t)).numpy()


class _Linear:
    def __init__(self, layer: nn.Linear) -> None:
        self.inputs, self.outputs = layer.in_features, layer.out_features
        table = nn.functional.pad(torch.vstack([layer.bias, layer.weight.T]).detach(), (0, -self.outputs % PANEL))
        self._panels = torch.cat(table.split(PANEL, 1)).numpy()
        """For each panel, a row of biases and then one of weights for each input. torch aligns them in memory."""

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return _affine(x, self._panels)[:, : self.outputs]


class _Residuals:
    def __init__(self, blocks: nn.Sequential) -> None:
        self._blocks = [(_Linear(block.up), _Linear(block.down)) for block in blocks]  # type: ignore[arg-type]

    def __call__(self, x: np.ndarray) -> np.ndarray:
        for up, down in self._blocks:
            hidden = up(_normed(x))
            hidden /= 1 + np.exp(-np.maximum(hidden, _LOWEST))
            x = x + down(hidden)
        return x


@numba.njit(cache=True, nogil=True, fastmath={"reassoc"}, error_model="numpy")
def _normed(x: np.ndarray) -> np.ndarray:
    out, width = np.empty_like(x), np.float32(x.shape[1])
    for row in range(len(x)):
        total = squares = np.float32(0)
        for column in range(x.shape[1]):
            total += x[row, column]
        for column in range(x.shape[1]):
            out[row, column] = x[row, column] - total / width
            squares += out[row, column] * out[row, column]
        scale = np.float32(1 / np.sqrt(squares / width + 1e-5))
        for column in range(x.shape[1]):
            out[row, column] *= scale
    return out


@kernel
def _affine(x: np.ndarray, panels: np.ndarray) -> np.ndarray:
    """Four rows of a panel at a time. The last row fills a four that is not whole."""
    inputs, last = x.shape[1], len(x) - 1
    out = np.empty((len(x), len(panels) // (inputs + 1) * PANEL), np.float32)
    for column in range(0, out.shape[1], PANEL):
        first, half = column // PANEL * (inputs + 1), column + WIDE
        for r0 in range(0, len(x), 4):
            r1, r2, r3 = min(r0 + 1, last), min(r0 + 2, last), min(r0 + 3, last)
            a0 = a1 = a2 = a3 = load(panels, first, 0)
            b0 = b1 = b2 = b3 = load(panels, first, WIDE)
            for k in range(inputs):
                left, right = load(panels, first + 1 + k, 0), load(panels, first + 1 + k, WIDE)
                a0, b0 = plus_product(a0, x[r0, k], left), plus_product(b0, x[r0, k], right)
                a1, b1 = plus_product(a1, x[r1, k], left), plus_product(b1, x[r1, k], right)
                a2, b2 = plus_product(a2, x[r2, k], left), plus_product(b2, x[r2, k], right)
                a3, b3 = plus_product(a3, x[r3, k], left), plus_product(b3, x[r3, k], right)
            for row, a, b in ((r0, a0, b0), (r1, a1, b1), (r2, a2, b2), (r3, a3, b3)):
                store(out, row, column, a)
                store(out, row, half, b)
    return out
