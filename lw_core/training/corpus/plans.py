"""Random street plans, written as the nodes and edges that netconvert builds a network from."""

import itertools
from dataclasses import dataclass, replace
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np
import shapely

from lw_core.formats.maps.sumo import write
from lw_core.formats.xml_writing import element
from lw_core.scene.track import turned

Node = tuple[int, int]


@dataclass(frozen=True)
class Profile:
    """A road's cross-section, from its middle outwards. Widths are in metres."""

    lanes: int
    lane: float
    speed: float
    median: float = 0.0
    parking: float = 0.0
    shoulder: float = 0.0
    verge: float = 0.0
    sidewalk: float = 0.0
    one_way: bool = False


def write_town(folder: Path, signals: bool, rng: np.random.Generator) -> None:
    """A bent lattice of streets with some missing, so that it has T and X junctions, bends and no dead end.

    With `signals`, most junctions have traffic lights or stop signs.
    """
    shape = (4, int(rng.integers(3, 5)))
    lines = [np.cumsum(rng.uniform(80, 165, count)) for count in shape]
    amplitude = rng.choice([0.0, rng.uniform(3, 9), rng.uniform(9, 22)], p=[0.35, 0.25, 0.4])
    waves, phases = rng.uniform(0.012, 0.028, 2), rng.uniform(0, 2 * np.pi, 2)
    angle = 0.0 if rng.random() < 0.3 else rng.uniform(-np.pi / 4, np.pi / 4)

    def bent(points: np.ndarray) -> np.ndarray:
        return turned(points + amplitude * np.sin(points[..., ::-1] * waves + phases), angle)

    def flat(node: Node) -> np.ndarray:
        return np.array([lines[0][node[0]], lines[1][node[1]]])

    links = _thinned_lattice(shape, rng)
    junctions = [node for node, near in links.items() if len(near) > 2]
    ring_share = rng.choice([0.0, 0.5], p=[0.55, 0.45])
    rings = {node: rng.uniform(12, 17) for node in junctions if rng.random() < ring_share}
    verge, sidewalk = rng.choice([0.0, rng.uniform(1.2, 2.4)], p=[0.65, 0.35]), rng.uniform(2.2, 4.0)
    pace = rng.uniform(7, 17)
    profiles = [[_street(rng, pace, verge, sidewalk) for _ in range(count)] for count in shape]
    for axis_profiles in profiles:
        axis_profiles[0] = axis_profiles[-1] = replace(profiles[0][0], one_way=False)
    controls = ["traffic_light"] * 3 + ["allway_stop", "priority"] if signals else ["priority"]
    nodes = [_node(str(node), bent(flat(node)), rng.choice(controls)) for node in junctions if node not in rings]
    edges: list[Element] = []
    gates: dict[Node, list[tuple[str, np.ndarray]]] = {node: [] for node in rings}
    for number, chain in enumerate(_chains(links, junctions)):
        path = bent(_rounded(np.array([flat(node) for node in chain]), rng.uniform(18, 36)))
        ends = [str(chain[0]), str(chain[-1])]
        axis = int(chain[0][0] != chain[1][0])
        profile = profiles[axis][chain[0][axis]]
        for end in (0, -1):
            if chain[end] in rings:
                centre, radius = bent(flat(chain[end])), rings[chain[end]]
                path = path[np.linalg.norm(path - centre, axis=1) > radius]
                path[end] = centre + radius * (path[end] - centre) / np.linalg.norm(path[end] - centre)
                ends[end] += f"gate{number}"
                nodes.append(_node(ends[end], path[end]))
                gates[chain[end]].append((ends[end], path[end] - centre))
        edges += _road(str(number), ends, path, profile)
    for node, around in gates.items():
        edges += _ring(bent(flat(node)), around, Profile(1, 5.5, 8.0, verge=verge, sidewalk=sidewalk))
    write(folder / "plan.nod.xml", "nodes", nodes)
    write(folder / "plan.edg.xml", "edges", edges)


def write_motorway(folder: Path, rng: np.random.Generator) -> None:
    """A kilometre of dual carriageway in long curves."""
    x = np.arange(0, 1001.0, 5)
    path = np.stack([x, rng.choice([0, rng.uniform(8, 35)], p=[0.3, 0.7]) * np.sin(x * rng.uniform(0.005, 0.01))], 1)
    profile = Profile(
        int(rng.integers(2, 5)), rng.uniform(3.5, 3.8), rng.uniform(22, 33.3), rng.uniform(2, 5), shoulder=2.0
    )
    write(folder / "plan.nod.xml", "nodes", [_node("a", path[0]), _node("b", path[-1])])
    write(folder / "plan.edg.xml", "edges", _road("0", ["a", "b"], path, profile))


def _street(rng: np.random.Generator, pace: float, verge: float, sidewalk: float) -> Profile:
    lanes = int(rng.choice([1, 2, 3], p=[0.62, 0.33, 0.05]))
    one_way = lanes < 3 and rng.random() < 0.07
    median = rng.uniform(1.6, 4.5) if not one_way and rng.random() < (0.12, 0.45, 0.9)[lanes - 1] else 0.0
    parking = 2.4 if lanes < 3 and rng.random() < 0.35 else 0.0
    speed = pace * (1 + 0.08 * lanes)
    return Profile(lanes, rng.uniform(3.3, 4.0), speed, median, parking, 0.0, verge, sidewalk, one_way)


def _thinned_lattice(shape: tuple[int, int], rng: np.random.Generator) -> dict[Node, list[Node]]:
    nodes = list(itertools.product(range(shape[0]), range(shape[1])))
    links = {a: [b for b in nodes if abs(a[0] - b[0]) + abs(a[1] - b[1]) == 1] for a in nodes}
    for _ in range(rng.integers(0, 4)):
        a = nodes[rng.integers(len(nodes))]
        b = links[a][rng.integers(len(links[a]))]
        if len(links[a]) + len(links[b]) >= 7:
            links[a].remove(b)
            links[b].remove(a)
    return links


def _chains(links: dict[Node, list[Node]], junctions: list[Node]) -> list[list[Node]]:
    """Each run of nodes from one junction to another, once."""
    chains = []
    for start in junctions:
        for step in links[start]:
            chain = [start, step]
            while chain[-1] not in junctions:
                chain.append(next(node for node in links[chain[-1]] if node != chain[-2]))
            if chain[0] < chain[-1]:
                chains.append(chain)
    return chains


def _rounded(corners: np.ndarray, radius: float) -> np.ndarray:
    """A polyline with a point every 2 m, its corners rounded over `radius` on either side."""
    points = [corners[0]]
    share = np.linspace(0, 1, 16)[:, None]
    for before, corner, after in zip(corners, corners[1:], corners[2:], strict=False):
        a, b = (corner + radius * (end - corner) / np.linalg.norm(end - corner) for end in (before, after))
        points += list((1 - share) ** 2 * a + 2 * share * (1 - share) * corner + share**2 * b)
    line = shapely.LineString([*points, corners[-1]])
    return shapely.get_coordinates(line.interpolate(np.linspace(0, 1, int(line.length / 2)), normalized=True))


def _road(name: str, ends: list[str], path: np.ndarray, profile: Profile) -> list[Element]:
    shift = -profile.lanes * profile.lane / 2 if profile.one_way else profile.median / 2
    ways = [(name, ends, path), (f"-{name}", ends[::-1], path[::-1])]
    edges = []
    for way, (start, stop), points in ways[: 1 if profile.one_way else 2]:
        along = np.gradient(points, axis=0)
        right = turned(along / np.linalg.norm(along, axis=1, keepdims=True), -np.pi / 2)
        edges.append(_edge(way, start, stop, points + shift * right, profile))
    return edges


def _ring(centre: np.ndarray, gates: list[tuple[str, np.ndarray]], profile: Profile) -> list[Element]:
    radius = float(np.linalg.norm(gates[0][1])) - profile.lane / 2
    around = sorted((float(np.arctan2(offset[1], offset[0])), name) for name, offset in gates)
    edges = []
    for (first, start), (last, stop) in zip(around, around[1:] + around[:1], strict=True):
        angles = first + np.linspace(0, (last - first) % (2 * np.pi), 20)
        edges.append(_edge(f"{start}ring", start, stop, centre + turned([radius, 0.0], angles), profile))
    return [*edges, element("roundabout", edges=" ".join(edge.attrib["id"] for edge in edges))]


def _edge(name: str, start: str, stop: str, points: np.ndarray, profile: Profile) -> Element:
    strips = [
        (profile.sidewalk, {"type": "sidewalk", "allow": "pedestrian"}),
        (profile.verge, {"type": "verge", "disallow": "all"}),
        (profile.shoulder, {"type": "shoulder", "disallow": "all"}),
        (profile.parking, {"type": "parking", "disallow": "all"}),
        *[(profile.lane, {"type": "driving", "disallow": "pedestrian"})] * profile.lanes,
    ]
    used = [(width, kind) for width, kind in strips if width]
    return element(
        "edge",
        *(element("lane", index=index, width=f"{width:.2f}", **kind) for index, (width, kind) in enumerate(used)),
        id=_plain(name),
        from_=_plain(start),
        to=_plain(stop),
        numLanes=len(used),
        speed=f"{profile.speed:.1f}",
        priority=profile.lanes,
        shape=" ".join(f"{x:.2f},{y:.2f}" for x, y in points),
    )


def _node(name: str, at: np.ndarray, control: str = "priority") -> Element:
    return element("node", id=_plain(name), x=f"{at[0]:.2f}", y=f"{at[1]:.2f}", type=control)


def _plain(name: str) -> str:
    return name.translate(str.maketrans(",", "x", "() "))
