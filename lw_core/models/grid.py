"""The denoiser over a grid of cells, (B, X, Y, channels): a U-Net with attention at its coarsest level."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from lw_core.models.layers import TIME_FEATURES, Residual, normed, time_features, zeroed

_STYLE = 96


class GridNet(nn.Module):
    """Each level has `blocks` blocks on the way down and again on the way up; the last has one such run."""

    def __init__(
        self, inputs: int, outputs: int, styles: int, widths: tuple[int, ...], blocks: tuple[int, ...], attend: bool
    ) -> None:
        super().__init__()
        self.style_in = nn.Sequential(nn.Linear(TIME_FEATURES + styles, _STYLE), nn.SiLU())
        self.cells_in, self.cells_out = nn.Linear(inputs, widths[0]), zeroed(nn.Linear(widths[0], outputs))
        self.level = _Level(widths, blocks, attend)

    def forward(self, cells: Tensor, t: Tensor, style: Tensor) -> Tensor:
        """`style` (B, styles) holds the conditions that apply to the whole grid."""
        style = self.style_in(torch.cat([time_features(t), style], -1))[:, None, None]
        return self.cells_out(self.level(self.cells_in(cells), style))


class _Level(nn.Module):
    def __init__(self, widths: tuple[int, ...], blocks: tuple[int, ...], attend: bool) -> None:
        super().__init__()
        width, self.last = widths[0], len(widths) == 1
        block = _Attention if attend and self.last else _Convolution
        self.before = nn.ModuleList(block(width) for _ in range(blocks[0]))
        if not self.last:
            self.shrink, self.grow = nn.Linear(4 * width, widths[1]), nn.Linear(widths[1], 4 * width)
            self.inner = _Level(widths[1:], blocks[1:], attend)
            self.after = nn.ModuleList(block(width) for _ in range(blocks[0]))

    def forward(self, x: Tensor, style: Tensor) -> Tensor:
        for block in self.before:
            x = block(x, style)
        if self.last:
            return x
        count, nx, ny, width = x.shape
        quads = F.pad(x, (0, 0, 0, ny % 2, 0, nx % 2)).view(count, (nx + 1) // 2, 2, -1, 2 * width).transpose(2, 3)
        coarse = self.grow(normed(self.inner(self.shrink(quads.flatten(3)), style)))
        x = x + coarse.view(quads.shape).transpose(2, 3).reshape(count, nx + nx % 2, -1, width)[:, :nx, :ny]
        for block in self.after:
            x = block(x, style)
        return x


class _Convolution(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        hidden = width * 3 // 2
        # The 3 × 3 kernel is kept as a matrix, which is what Muon optimises.
        self.kernel, self.down = nn.Linear(9 * width, hidden), zeroed(nn.Linear(hidden, width))
        self.style_in = zeroed(nn.Linear(_STYLE, 2 * width))

    def forward(self, x: Tensor, style: Tensor) -> Tensor:
        scale, shift = self.style_in(style).chunk(2, -1)
        kernel = self.kernel.weight.view(-1, 3, 3, x.shape[-1]).permute(0, 3, 1, 2)
        styled = torch.addcmul(shift, normed(x), 1 + scale).permute(0, 3, 1, 2)
        return x + self.down(F.silu(F.conv2d(styled, kernel, self.kernel.bias, padding=1).permute(0, 2, 3, 1)))


class _Attention(nn.Module):
    """Attention over the whole grid, with a learnt bias for each offset between two cells."""

    HEADS, REACH = 4, 6

    def __init__(self, width: int) -> None:
        super().__init__()
        self.style_in = zeroed(nn.Linear(_STYLE, width))
        self.qkv, self.merge = nn.Linear(width, 3 * width), zeroed(nn.Linear(width, width))
        self.offsets = nn.Parameter(torch.zeros(self.HEADS, 2 * self.REACH + 1, 2 * self.REACH + 1))
        self.mlp = Residual(width, 2 * width)

    def forward(self, x: Tensor, style: Tensor) -> Tensor:
        x = x + self.style_in(style)
        q, k, v = self.qkv(normed(x)).flatten(1, 2).unflatten(-1, (3, self.HEADS, -1)).permute(2, 0, 3, 1, 4)
        cell = torch.cartesian_prod(*(torch.arange(n, device=x.device) for n in x.shape[1:3]))
        offset = (cell[:, None] - cell).clamp(-self.REACH, self.REACH) + self.REACH
        scores = q @ k.mT * q.shape[-1] ** -0.5 + 8 * self.offsets[:, offset[..., 0], offset[..., 1]]
        mixed = scores.softmax(-1).to(v.dtype) @ v
        return self.mlp(x + self.merge(mixed.transpose(1, 2).reshape(x.shape)))
