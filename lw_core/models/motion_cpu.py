"""`MotionNet` for a CPU, without torch's cost for each call, which is most of the time for a few dozen actors.

Each row's sums are made in one order, so an actor's plan does not depend on who else is in the batch.
"""

from functools import cache

import numba
import numpy as np
import torch
from torch import Tensor, nn

from lw_core.caching import weak_cache
from lw_core.models.kernels import inner
from lw_core.models.layers import time_features
from lw_core.models.motion import MotionNet

BLOCK = 4
"""Products are taken for so many rows and inputs at a time, which then stay in the processor's registers."""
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
        pooled = np.zeros((*others.shape[:2], len(self.query.bias)), np.float32)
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
        self.inputs, self.bias = layer.in_features, layer.bias.detach().numpy().copy()
        self.weight = np.pad(layer.weight.detach().numpy().T, ((0, -self.inputs % BLOCK), (0, 0))).copy("C")

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return _affine(x, self.weight, self.bias)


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


@numba.njit(cache=True, nogil=True, fastmath={"contract"})
def _affine(x: np.ndarray, weight: np.ndarray, bias: np.ndarray) -> np.ndarray:
    """x @ weight + bias, where the weight has whole blocks of rows."""
    rows = -(-len(x) // BLOCK) * BLOCK
    padded, out = np.zeros((rows, len(weight)), np.float32), np.empty((rows, len(bias)), np.float32)
    for r in range(rows):
        for k in range(x.shape[1] * (r < len(x))):
            padded[r, k] = x[r, k]
        for j in range(len(bias)):
            out[r, j] = bias[j]
    for r in range(0, rows, BLOCK):
        for k in range(0, len(weight), BLOCK):
            a, b, c, d = _four(padded, r, k), _four(padded, r + 1, k), _four(padded, r + 2, k), _four(padded, r + 3, k)
            for j in range(len(bias)):
                w = weight[k, j], weight[k + 1, j], weight[k + 2, j], weight[k + 3, j]
                out[r, j] = out[r, j] + a[0] * w[0] + a[1] * w[1] + a[2] * w[2] + a[3] * w[3]
                out[r + 1, j] = out[r + 1, j] + b[0] * w[0] + b[1] * w[1] + b[2] * w[2] + b[3] * w[3]
                out[r + 2, j] = out[r + 2, j] + c[0] * w[0] + c[1] * w[1] + c[2] * w[2] + c[3] * w[3]
                out[r + 3, j] = out[r + 3, j] + d[0] * w[0] + d[1] * w[1] + d[2] * w[2] + d[3] * w[3]
    return out[: len(x)]


@inner
def _four(x: np.ndarray, row: int, first: int) -> tuple[float, float, float, float]:
    return x[row, first], x[row, first + 1], x[row, first + 2], x[row, first + 3]
