"""The corpus's rules for what stands beside a road in each setting. G_L learns its objects from these."""

from dataclasses import dataclass

import numpy as np

from lw_core.models.clearance import with_room
from lw_core.models.patches import GROUND_LAYER
from lw_core.models.roadside import NOTHING
from lw_core.models.site_inputs import Style
from lw_core.models.sites import VALUES, Land, Row, sites_on
from lw_core.scene.classes import FREE, Label
from lw_core.scene.lattice import GRID, VOXEL
from lw_core.scene.objects import COLUMNS, Kind
from lw_core.scene.track import turned
from lw_core.voxels.object_shapes import draw

Range = tuple[float, float]
Numbers = float | np.ndarray


@dataclass(frozen=True)
class Custom:
    """Of a setting. A share is of sites, and runs with the style from its first number to its second."""

    front_share: Range = (0.0, 0.0)
    back_share: Range = (0.0, 0.0)
    length: Range = (9.0, 20.0)
    width: Range = (7.0, 12.0)
    height: Range = (4.0, 7.0)
    setback: Range = (9.0, 16.0)
    gap: float = 6.0
    garden_share: float = 0.0
    """Of front buildings, those behind a hedge or a wall."""
    field_share: float = 0.0
    """Of styles, those whose fields have a fence or a hedge."""
    lamp_sites: int = 0
    """From one lamp to the next."""
    signs: float = 0.015
    bins: float = 0.0
    works: float = 0.004
    street_tree_share: Range = (0.0, 0.0)
    plant_share: Range = (0.0, 0.0)


CUSTOMS = {
    "city": Custom(
        front_share=(0.4, 1.0),
        back_share=(0.5, 1.0),
        length=(11.0, 28.0),
        width=(11.0, 21.0),
        height=(8.0, 22.0),
        setback=(1.3, 3.0),
        gap=1.8,
        lamp_sites=7,
        signs=0.035,
        bins=0.05,
        works=0.008,
        street_tree_share=(0.0, 0.7),
        plant_share=(0.03, 0.2),
    ),
    "suburb": Custom(
        front_share=(0.2, 0.9),
        back_share=(0.15, 0.7),
        length=(8.0, 16.0),
        height=(4.0, 7.5),
        setback=(4.0, 8.0),
        gap=3.5,
        garden_share=0.7,
        lamp_sites=10,
        signs=0.02,
        bins=0.03,
        street_tree_share=(0.1, 0.8),
        plant_share=(0.1, 0.4),
    ),
    "countryside": Custom(
        front_share=(0.005, 0.04), field_share=0.75, street_tree_share=(0.0, 0.5), plant_share=(0.08, 0.5)
    ),
    "motorway": Custom(works=0.003, plant_share=(0.08, 0.5)),
}
_TRIES = 3
_THICKET_DEPTH = 14.0


class Roadside:
    """Furnishes a piece of land. `kind` and `values` are the outcome at each of the `sites`."""

    def __init__(self, land: Land, setting: str, style: Style, rng: np.random.Generator) -> None:
        self.sites = sites_on(land)
        self.kind, self.values = np.full(len(self.sites), NOTHING), np.zeros((len(self.sites), VALUES))
        self.table = np.empty((0, COLUMNS))
        self._land, self._custom, self._style, self._rng = land, CUSTOMS[setting], style, rng
        self._thicket = land.thicket_at(self.sites.pose[:, :2])
        # A map that has buildings has them all.
        if not (land.label == Label.MANMADE).any():
            self._buildings()
        self._gardens()
        self._thickets()
        self._fields()
        if setting == "motorway":
            self._guard_rails()
        self._furniture(clear=2.0 if setting == "motorway" else 0.25)
        self._greenery(clear=5.0 if setting == "motorway" else 1.2)

    def voxels(self) -> np.ndarray:
        """Level labels (X, Y, 16) of the land and its objects."""
        label = self._land.label
        labels = np.full((*label.shape, GRID[2]), FREE, np.uint8)
        labels[:, :, GROUND_LAYER] = np.where(label == FREE, Label.TERRAIN, label)
        draw(self.table, self._land.low, labels, np.full(label.shape, GROUND_LAYER))
        return labels

    def _free(self, row: Row, share: Numbers = 1.0) -> np.ndarray:
        """That share of a row's empty sites, in any order."""
        chosen = (self.sites.row == row) & (self.kind == NOTHING) & (self._rng.random(len(self.sites)) < share)
        return self._rng.permutation(np.flatnonzero(chosen))

    def _put(
        self,
        rows: np.ndarray,
        kind: Kind,
        size: tuple[Numbers, Numbers, Numbers],
        front: Numbers,
        along: Numbers = 0.0,
        form: tuple[Numbers, Numbers] = (0.0, 0.0),
    ) -> np.ndarray:
        """Place those that have room, and return the sites of the others."""
        columns = np.broadcast_arrays(rows, along, front, 0.0, *map(np.log, size), *form)[1:]
        values = np.column_stack(columns)
        table = self.sites[rows].objects(np.full(len(rows), kind), values)
        fits = with_room(self._land, table, self.table, self._custom.gap)
        self.kind[rows[fits]], self.values[rows[fits]] = kind, values[fits]
        self.table = np.concatenate([self.table, table[fits]])
        return rows[~fits]

    def _draw(self, rows: np.ndarray, low: float, high: float) -> np.ndarray:
        return self._rng.uniform(low, high, len(rows))

    def _anywhere(self, rows: np.ndarray) -> np.ndarray:
        return self._draw(rows, -0.5, 0.5) * self.sites.span[rows]

    def _patches(self, wavelength: float) -> np.ndarray:
        """A value from 0 to 1 at each site that changes smoothly over the land."""
        waves = self._rng.normal(0, 2 * np.pi / wavelength, (2, 4))
        return 0.5 + 0.5 * np.tanh(np.sin(self.sites.pose[:, :2] @ waves + self._rng.uniform(0, 7, 4)).sum(1) / 1.3)

    def _room(self, rows: np.ndarray, along: Numbers, aside: Numbers) -> np.ndarray:
        pose, room = self.sites.pose[rows], self._land.room
        xy = pose[:, :2] + turned(np.column_stack(np.broadcast_arrays(rows, along, aside)[1:]), pose[:, 2])
        index = ((xy - self._land.low) / VOXEL * len(room) / len(self._land.label)).astype(int)
        return room[tuple(index.clip(0, np.array(room.shape) - 1).T)]

    def _buildings(self) -> None:
        custom, setback = self._custom, _between(self._custom.setback, self._style.setback)
        for row, share in ((Row.FRONT_BUILDING, custom.front_share), (Row.BACK_BUILDING, custom.back_share)):
            open_share = (1 - self._thicket) ** 2 if row == Row.FRONT_BUILDING else 1.0
            rows = self._free(row, _between(share, self._style.built) * open_share)
            if row == Row.BACK_BUILDING:
                rows = rows[self._room(rows, 0.0, 0.0) > setback + custom.width[1]]
            else:
                # A building faces a street, and not the rounded corner between two.
                rows = rows[self._room(rows, -5.0, 2.0) + self._room(rows, 5.0, 2.0) < 5.7]
            for attempt in range(_TRIES):
                # A plot that is too small for the first design gets a smaller one.
                length, width = (
                    self._draw(rows, low, high - (high - low) * attempt / _TRIES)
                    for low, high in (custom.length, custom.width)
                )
                front = setback + self._draw(rows, 0, 0.15 * setback)
                rows = self._put(
                    rows,
                    Kind.BUILDING,
                    size=(length, width, self._draw(rows, *custom.height)),
                    front=front if row == Row.FRONT_BUILDING else self._draw(rows, -4, 4) - width / 2,
                    along=self._anywhere(rows),
                    form=(self._draw(rows, -0.5, 0.5), self._draw(rows, -0.15, 0.45)),
                )

    def _gardens(self) -> None:
        fronts, boundaries = (np.flatnonzero(self.sites.row == row) for row in (Row.FRONT_BUILDING, Row.BOUNDARY))
        fenced = (self.kind[fronts] == Kind.BUILDING) & (self._draw(fronts, 0, 1) < self._custom.garden_share)
        hedged = self._draw(fronts, 0, 1) < 0.3 + 0.4 * self._style.planted
        for kind, width, own in ((Kind.HEDGE, 1.1, fenced & hedged), (Kind.WALL, 0.5, fenced & ~hedged)):
            rows, house = boundaries[own], self.values[fronts[own]]
            size = np.exp(house[:, 3]), width, self._draw(rows, 0.8, 2.0)
            self._put(rows, kind, size, front=1.0, along=house[:, 0])

    def _thickets(self) -> None:
        """Bushes at the frontage, a row of trees behind them, and more trees behind those."""
        rows = self._free(Row.BOUNDARY, self._thicket)
        self._plant(rows, Kind.BUSH, self._anywhere(rows) / 2, self._draw(rows, 1.8, 2.4))
        rows = self._free(Row.STREET_TREE, self._thicket)
        self._plant(rows, Kind.TREE, self._anywhere(rows) / 2, self._draw(rows, 1.5, 5.5))
        rows = self._free(Row.PLANT, self._thicket)
        rows = rows[np.abs(self._room(rows, 0.0, 0.0) - _THICKET_DEPTH / 2 - 2) < _THICKET_DEPTH / 2 - 2]
        self._plant(rows, Kind.TREE, self._anywhere(rows) / 2, self._anywhere(rows) / 2)

    def _fields(self) -> None:
        if self._style.setback < self._custom.field_share:
            kind, width, height = (Kind.HEDGE, 1.2, 1.6) if self._style.planted > 0.5 else (Kind.FENCE, 0.45, 1.2)
            rows = self._free(Row.BOUNDARY, self._patches(70) < 0.9)
            self._put(rows, kind, (self.sites.span[rows] + 0.4, width, height), front=2.4)

    def _guard_rails(self) -> None:
        rows = self._free(Row.RAIL)
        self._put(rows, Kind.GUARD_RAIL, (self.sites.span[rows] + 0.4, 0.5, 0.8), front=0.6)

    def _furniture(self, clear: float) -> None:
        custom = self._custom
        if custom.lamp_sites:
            lit = (self.sites.number + self._rng.integers(custom.lamp_sites)) % custom.lamp_sites == 0
            self._put(self._free(Row.FURNITURE, lit), Kind.POLE, (0.3, 0.3, 5.0), front=clear, form=(0.8, 0.0))
        for centre in self.sites.pose[self._free(Row.FURNITURE, custom.works)]:
            distance = np.linalg.norm(self.sites.pose[:, :2] - centre[:2], axis=1)
            rows = self._free(Row.FURNITURE, distance < 1)
            self._put(rows, Kind.BARRIER, (self._draw(rows, 2, 5), 0.55, self._draw(rows, 0.8, 1.3)), front=clear)
            rows = self._free(Row.FURNITURE, (distance < 8) & (np.cos(self.sites.pose[:, 2] - centre[2]) > 0))
            self._put(rows, Kind.CONE, (0.4, 0.4, 0.8), front=clear, along=self._anywhere(rows) / 3)
        rows = self._free(Row.FURNITURE, custom.signs)
        self._put(rows, Kind.SIGN, (0.3, 1.0, self._draw(rows, 2.8, 3.6)), front=clear, along=self._anywhere(rows))
        rows = self._free(Row.FURNITURE, custom.bins)
        size = self._draw(rows, 0.6, 1.8), 0.8, self._draw(rows, 0.7, 1.3)
        self._put(rows, Kind.BIN, size, front=clear, along=self._anywhere(rows))

    def _greenery(self, clear: float) -> None:
        custom, planted = self._custom, self._style.planted
        lined = (self.sites.number + self._rng.integers(4)) % 4 == 0
        rows = self._free(Row.STREET_TREE, lined * _between(custom.street_tree_share, planted))
        self._plant(rows, Kind.TREE, self._anywhere(rows) / 3, self._draw(rows, 1.2, 2.2))
        rows = self._free(Row.PLANT, 2 * self._patches(90) * _between(custom.plant_share, planted))
        along, aside, bush = self._anywhere(rows), self._anywhere(rows), self._draw(rows, 0, 1) < 0.3
        roomy = self._room(rows, along, aside) > clear + bush
        for kind, own in ((Kind.TREE, roomy & ~bush), (Kind.BUSH, roomy & bush)):
            self._plant(rows[own], kind, along[own], aside[own])

    def _plant(self, rows: np.ndarray, kind: Kind, along: np.ndarray, aside: np.ndarray) -> None:
        across, height = ((3.0, 5.8), (5.2, 6.8)) if kind == Kind.TREE else ((1.6, 3.2), (0.8, 1.8))
        width = self._draw(rows, *across)
        size = width * self._draw(rows, 0.85, 1.18), width, self._draw(rows, *height)
        self._put(rows, kind, size, front=aside - width / 2, along=along)


def _between(ends: Range, share: float) -> float:
    return ends[0] + (ends[1] - ends[0]) * share
