"""Argoverse 2: motion forecasting scenarios and sensor logs."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow
from pyarrow import dataset, feather, parquet
from scipy.spatial.transform import Rotation

from lw_core.errors import LatentWorldError
from lw_core.formats.argoverse_map import road_network
from lw_core.formats.logs import Log, Record, log_scene
from lw_core.formats.reading import read_limited, reading
from lw_core.formats.recognition import frame_files
from lw_core.formats.request import Request
from lw_core.scene.classes import TYPICAL_SIZE, Label
from lw_core.scene.lattice import RATE
from lw_core.scene.scene import Scene

MAX_ROWS = 1_000_000
EGO_SIZE = (4.877, 2.0, 1.473)
EGO_CENTRE = (1.425, 0.0, 0.4)
"""The middle of the recording car, from its rear axle, which is the origin of a sensor log's poses."""
_WORDS = {
    Label.TRAILER: ("trailer",),
    Label.BUS: ("bus", "railed"),
    Label.TRUCK: ("truck", "large_vehicle"),
    Label.CAR: ("vehicle",),
    Label.MOTORCYCLE: ("motorcycl",),
    Label.BICYCLE: ("cycl", "wheeled"),
    Label.BARRIER: ("sign", "static", "background", "unknown"),
    Label.PEDESTRIAN: ("pedestrian", "wheelchair", "stroller", "dog", "animal"),
    Label.TRAFFIC_CONE: ("construction", "bollard"),
}
"""A category takes the first class that has a word in its name."""
_SIDES = ("length_m", "width_m", "height_m")
_TYPES = {"object_type": "U", "category": "U", "track_uuid": "U", "track_id": "Uiu"}
"""Numpy's letters for what a column may hold. All others hold numbers."""
_SMALL_OBJECT = (0.6, 0.6, 1.0)
_NOTE = "Signs and other static objects became barriers, and bollards cones."
Columns = dict[str, np.ndarray]


def read(path: Path, request: Request) -> Scene:
    with path.open("rb") as stream:
        forecasting = stream.read(4) == b"PAR1"
    try:
        log = _forecasting(path) if forecasting else _sensor(path.parent)
    except pyarrow.ArrowException as error:
        raise LatentWorldError(f"{path} is cut off or damaged ({error})") from error
    return log_scene(log, path, request)


def _forecasting(path: Path) -> Log:
    file = parquet.ParquetFile(pyarrow.BufferReader(read_limited(path)))
    _check_rows(file.metadata.num_rows, path)
    names = ("track_id", "object_type", "timestep", "position_x", "position_y", "heading")
    table = _columns(file.read(use_threads=False), names, path)
    heights = np.full(len(table["heading"]), np.nan)
    states = np.column_stack([table["position_x"], table["position_y"], heights, table["heading"]]).astype(float)
    records = []
    for name, rows in _tracks(table["track_id"], table["timestep"]):
        label = _label(table["object_type"][rows[0]])
        size = _SMALL_OBJECT if label == Label.BARRIER else TYPICAL_SIZE[label]
        records.append(Record(name, label, size, table["timestep"][rows], states[rows]))
    ego, name = next((record for record in records if record.name == "AV"), None), path.stem.removeprefix("scenario_")
    notes = ["The source has no box sizes, so each actor has its class's typical size.", _NOTE]
    return Log("Argoverse 2 forecasting", name, records, road_network(path.parent, name), ego, notes=notes)


def _sensor(folder: Path) -> Log:
    names = ("timestamp_ns", "qx", "qy", "qz", "qw", "tx_m", "ty_m", "tz_m")
    found = [path for path in frame_files(folder, ".feather") if path.name.lower().startswith("annotations")]
    boxes = _feather(found[0] if found else folder / "annotations.feather", (*names, "track_uuid", "category", *_SIDES))
    poses = _feather(folder / "city_SE3_egovehicle.feather", names)
    stamps, sweep = np.unique(boxes["timestamp_ns"], return_inverse=True)
    order = np.argsort(poses["timestamp_ns"])
    rows = order[np.searchsorted(poses["timestamp_ns"][order], stamps).clip(0, len(order) - 1)]
    if np.abs(poses["timestamp_ns"][rows] - stamps).max() > 5e7:
        raise LatentWorldError(f"the ego's poses in {folder} do not cover the times of its boxes")
    # Sweeps come every 100 ms, give or take 4; adding up whole steps keeps that jitter from drifting.
    steps = np.concatenate([[0], np.maximum(np.rint(np.diff(stamps) * RATE / 1e9), 1).cumsum()])
    ego_turn, ego_place = _transforms(poses, rows)
    turn, place = _transforms(boxes, np.arange(len(sweep)))
    states = _states(ego_turn[sweep] * turn, ego_turn[sweep].apply(place) + ego_place[sweep])
    ego = Record("ego", Label.CAR, EGO_SIZE, steps, _states(ego_turn, ego_turn.apply(EGO_CENTRE) + ego_place))
    records = [ego]
    for name, rows in _tracks(boxes["track_uuid"], sweep):
        if (category := boxes["category"][rows[0]]) != "EGO_VEHICLE":
            length, width, height = (float(np.median(boxes[side][rows])) for side in _SIDES)
            records.append(Record(name, _label(category), (length, width, height), steps[sweep[rows]], states[rows]))
    name = folder.resolve().name
    return Log("Argoverse 2 sensor", name, records, road_network(folder / "map", name), ego, notes=[_NOTE])


def _feather(path: Path, names: tuple[str, ...]) -> Columns:
    with reading(path):
        data = pyarrow.py_buffer(read_limited(path))
        _check_rows(dataset.IpcFileFormat().make_fragment(data).count_rows(use_threads=False), path)
        return _columns(feather.read_table(pyarrow.BufferReader(data), use_threads=False), names, path)


def _check_rows(count: int, path: Path) -> None:
    """Before the table is unpacked."""
    if not 0 < count <= MAX_ROWS:
        raise LatentWorldError(f"{path} has {count} rows; a log has from 1 to the limit of {MAX_ROWS}")


def _columns(table: pyarrow.Table, names: tuple[str, ...], path: Path) -> Columns:
    table.validate(full=True)  # Arrow trusts a file's offsets unless it is asked to check them
    if missing := [name for name in names if name not in table.column_names]:
        raise LatentWorldError(f"{path} is not an Argoverse 2 table: it has no column '{missing[0]}'")
    columns = {name: np.array(table[name].to_pylist()) for name in names}
    for name, column in columns.items():
        if column.ndim != 1 or column.dtype.kind not in _TYPES.get(name, "iuf"):
            raise LatentWorldError(f"{path}: the column '{name}' has a missing value, or values of the wrong type")
    return columns


def _tracks(names: np.ndarray, times: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    """Each track's name, and its rows in the order of time."""
    distinct, owner = np.unique(names, return_inverse=True)
    runs = np.split(np.lexsort((times, owner)), np.bincount(owner).cumsum()[:-1])
    return zip(map(str, distinct), runs, strict=True)


def _transforms(table: Columns, rows: np.ndarray) -> tuple[Rotation, np.ndarray]:
    turn = Rotation.from_quat(np.column_stack([table[name][rows] for name in ("qx", "qy", "qz", "qw")]))
    return turn, np.column_stack([table[name][rows] for name in ("tx_m", "ty_m", "tz_m")])


def _states(turn: Rotation, place: np.ndarray) -> np.ndarray:
    forward = turn.apply([1.0, 0.0, 0.0])
    return np.column_stack([place, np.arctan2(forward[:, 1], forward[:, 0])])


def _label(category: str) -> Label:
    if category == "OFFICIAL_SIGNALER":
        return Label.PEDESTRIAN
    matches = (label for label, words in _WORDS.items() if any(word in category.lower() for word in words))
    return next(matches, Label.BARRIER)
