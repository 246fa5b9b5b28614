"""Small OpenDRIVE maps, written out as text."""

import numpy as np

from lw_core import formats

BROKEN = '<roadMark sOffset="0" type="broken" color="yellow"/>'


def lane(number, kind="driving", width=3.5, before=None, after=None, inside=None, more=""):
    links = f'<predecessor id="{before}"/>' * bool(before) + f'<successor id="{after}"/>' * bool(after)
    inside = f'<width sOffset="0" a="{width}" b="0" c="0" d="0"/>' if inside is None else inside
    return number, f'<lane id="{number}" type="{kind}" {more}><link>{links}</link>{inside}</lane>'


def section(*lanes, s=0, more=""):
    lanes = lanes or (lane(1), lane(-1))
    left, right = ("".join(text for number, text in lanes if number * sign > 0) for sign in (1, -1))
    centre = f'<center><lane id="0" type="none">{BROKEN}</lane></center>'
    sides = f"<left>{left}</left>" * bool(left) + centre + f"<right>{right}</right>" * bool(right)
    return f'<laneSection s="{s}" {more}>{sides}</laneSection>'


def link(end, target):
    """A target is a junction's id, or a road's id and its end."""
    if isinstance(target, tuple):
        return f'<{end} elementType="road" elementId="{target[0]}" contactPoint="{target[1]}"/>'
    return f'<{end} elementType="junction" elementId="{target}"/>' if target else ""


def road(name, x=0, y=0, heading=0, length=100, shape="<line/>", lanes=None, **more):
    given = (
        dict.fromkeys(("before", "after", "types", "profile", "extras"), "") | {"junction": -1, "rule": "RHT"} | more
    )
    return (
        f'<road id="{name}" length="{length}" junction="{given["junction"]}" rule="{given["rule"]}">'
        f"<link>{link('predecessor', given['before'])}{link('successor', given['after'])}</link>{given['types']}"
        f'<planView><geometry s="0" x="{x}" y="{y}" hdg="{heading}" length="{length}">{shape}</geometry></planView>'
        f"{given['profile']}<lanes>{lanes or section()}</lanes>{given['extras']}</road>"
    )


def write_map(folder, *parts, header=""):
    text = f'<OpenDRIVE><header revMajor="1" revMinor="7">{header}</header>{"".join(parts)}</OpenDRIVE>'
    (folder / "map.xodr").write_text(text, "utf-8")
    return folder / "map.xodr"


def load_map(folder, *parts, header="", **options):
    return formats.load(write_map(folder, *parts, header=header), **options)


def signal(name, code, s, orientation="+", inside="", more=""):
    dynamic = "yes" if code.startswith("1000") else "no"
    return (
        f'<signal id="{name}" type="{code}" subtype="-1" dynamic="{dynamic}" s="{s}" t="-5" zOffset="2" '
        f'orientation="{orientation}" {more}>{inside}</signal>'
    )


def crossroads(extras=None, inside=""):
    """Roads 1 to 4 come from the west, south, east and north, and end 10 m from (500, 300). Road 13 joins 1 to 3."""
    parts, connections = [], ""
    for arm in range(1, 5):
        heading = (arm - 1) * np.pi / 2
        start, mouth = (500 + 300j - distance * np.exp(1j * heading) for distance in (60, 10))
        parts.append(road(arm, start.real, start.imag, heading, 50, after=9, extras=(extras or {}).get(arm, "")))
        for step, shape in enumerate(('<arc curvature="-0.1"/>', "<line/>", '<arc curvature="0.1"/>')):
            exit = (arm + step) % 4 + 1
            links = {"before": (arm, "end"), "after": (exit, "end"), "junction": 9}
            length, lanes = 20 if step == 1 else 5 * np.pi, section(lane(-1, before=-1, after=1))
            parts.append(road(f"{arm}{exit}", mouth.real, mouth.imag, heading, length, shape, lanes, **links))
            connections += (
                f'<connection id="{arm}{exit}" incomingRoad="{arm}" connectingRoad="{arm}{exit}" contactPoint="start">'
                '<laneLink from="-1" to="-1"/></connection>'
            )
    return *parts, f'<junction id="9">{connections}{inside}</junction>'


def furnished_crossroads(folder):
    """With one of nearly everything that the reader knows."""
    corners = "".join(f'<cornerLocal u="{u}" v="{v}" z="0"/>' for u, v in ((0, 0), (4, 0), (4, 8), (0, 8)))
    objects = (
        f'<objects><object id="1" type="crosswalk" s="40" t="-4"><outline>{corners}</outline></object>'
        '<object id="2" type="parkingSpace" s="0" t="-6" length="2.5" width="5">'
        '<repeat s="9" length="5" distance="2.5"/></object>'
        '<object id="3" name="StopLine" s="38" t="-1.75" hdg="1.57" length="3.5"/></objects>'
    )
    light = signal(1, "1000001", 49, inside='<validity fromLane="-1" toLane="-1"/>')
    signs = signal(2, "206", 50) + signal(3, "274", 5, more='value="50"') + signal(4, "1000003", 40)
    *roads, junction = crossroads(
        {1: f"{objects}<signals>{light}</signals>", 2: f"<signals>{signs}</signals>"}, '<priority high="13" low="24"/>'
    )
    hill = '<elevationProfile><elevation s="0" a="0" b="0.02" c="0" d="0"/></elevationProfile>'
    spiral = road(5, 560, 300, 0, 30, '<spiral curvStart="0" curvEnd="0.02"/>', section() + section(s=9), profile=hill)
    cubic = road(6, 400, 250, 0, 20, '<paramPoly3 aU="0" bU="20" cU="0" dU="0" aV="0" bV="0" cV="1" dV="0"/>')
    return write_map(folder, *roads, spiral, cubic, '<controller id="1"><control signalId="1"/></controller>', junction)
