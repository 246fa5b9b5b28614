"""Small OpenStreetMap extracts."""

import numpy as np
import pytest

PLACES = {1: (-100, 0), 2: (0, 0), 3: (100, 0), 4: (0, -80), 5: (0, -10), 6: (50, 0)}
PLACES |= {7: (20, 20), 8: (40, 20), 9: (40, 30), 10: (20, 30), 11: (-100, 60), 12: (100, 60)}
"""Metres east and north."""
MAIN = ([1, 2, 6, 3], {"highway": "secondary", "lanes": "4", "maxspeed": "60"})
SIDE = ([4, 5, 2], {"highway": "residential", "maxspeed": "20 mph"})
HOUSE = ([7, 8, 9, 10, 7], {"building": "yes"})


def osm_text(*ways, nodes=None, at=(11.0, 48.0), form="plain"):
    def tags(pairs):
        return "".join(f'<tag k="{key}" v="{value}"/>' for key, value in pairs.items())

    def where(node):
        x, y = np.array(PLACES[node]) / 111_200
        return f'lat="{at[1] + y:.7f}" lon="{at[0] + x / np.cos(np.radians(at[1])):.7f}"'

    points = "".join(f'<node id="{n}" {where(n)}>{tags((nodes or {}).get(n, {}))}</node>' for n in PLACES)
    lines = ""
    for number, (refs, own) in enumerate(ways, 101):
        steps = "".join(f'<nd ref="{n}" {where(n) if form == "out geom" else ""}/>' for n in refs)
        lines += f'<way id="{number}">{steps}{tags(own)}</way>'
    body = {"plain": points + lines, "ways first": lines + points, "out geom": lines}[form]
    return f'<?xml version="1.0"?><osm version="0.6">{body}</osm>'


def junction(folder):
    """With something of everything that is read."""
    pytest.importorskip("sumo")
    nodes = {5: {"highway": "stop"}, 6: {"highway": "traffic_signals", "crossing": "traffic_signals"}}
    (folder / "a.osm").write_text(osm_text(MAIN, SIDE, HOUSE, nodes=nodes))
    return folder / "a.osm"
