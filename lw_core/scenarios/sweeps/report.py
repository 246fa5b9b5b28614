"""A sweep's report: one HTML file with no scripts, whose size goes by its suites and not by its cases."""

import math
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from lw_core.formats.files import staged_file
from lw_core.scenarios.criticality import TTC_DEFINITION
from lw_core.scenarios.drivers import name_of
from lw_core.scenarios.parameters import BUILT_IN, KMH, THRESHOLDS
from lw_core.scenarios.sweeps.baseline import Comparison
from lw_core.scenarios.sweeps.cases import severity
from lw_core.scenarios.sweeps.jobs import WORST
from lw_core.scenarios.sweeps.plan import Plan
from lw_core.scenarios.sweeps.sketches import VIEW
from lw_core.scenarios.sweeps.summary import FAILED, IMPACT, INCONCLUSIVE, RAN, TTC, Reason, Summary
from lw_core.scenarios.sweeps.table import as_float, value_text
from lw_core.scene.lattice import RATE

REPORT = "report.html"
IN_FULL = 100
"""So many suites have maps and cases on their pages, since a folder can hold thousands."""
SAFE_TTC = 3.0
"""A map's colour fades out at this TTC."""
PLOT = (200, 120)
"""The size of a time plot's frame, in pixels."""
Sections = Mapping[int | None, Markup]
"""What a search adds to the page of each suite, by its number, and under None to the overview."""


def write_report(
    plan: Plan, summaries: list[Summary], comparison: Comparison | None, out: Path, sections: Sections
) -> None:
    reasons: dict[tuple[str, str], Reason] = {}
    for summary in summaries:
        for key, reason in summary.reasons.items():
            known = reasons.get(key, Reason(0, reason.worst))
            reasons[key] = Reason(known.count + reason.count, max(known.worst, reason.worst, key=severity))
    page = template(Path(__file__).with_name(REPORT)).stream(
        plan=plan,
        driver=name_of(plan.ego),
        own_driver=plan.ego not in BUILT_IN,
        summaries=summaries,
        ranking=sorted(range(len(summaries)), key=lambda number: _badness(summaries[number]), reverse=True),
        in_full=IN_FULL,
        counts=sum((summary.counts for summary in summaries), Counter[str]()),
        reasons=reasons,
        worst=sorted((row for summary in summaries for row in summary.drawn[:1]), key=severity, reverse=True)[:WORST],
        comparison=comparison,
        sections=sections,
        thresholds=THRESHOLDS,
        ttc_definition=TTC_DEFINITION,
        kmh=KMH,
        view=VIEW,
        plot=PLOT,
    )
    with staged_file(out / REPORT) as staged:
        page.dump(str(staged), "utf-8", errors="replace")


def template(path: Path) -> jinja2.Template:
    """It escapes all that it is given."""
    loader = jinja2.FileSystemLoader(path.parent)
    pages = jinja2.Environment(
        loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined
    )
    pages.filters |= {"short": _short, "many": "{:,}".format, "ranked": _ranked, "plotted": _plotted, "cell": _cell}
    return pages.get_template(path.name)


def _badness(summary: Summary) -> tuple[int, ...]:
    return tuple(summary.counts[result] for result in ("fail", "error", "inconclusive"))


def _short(value: object) -> str:
    text = value_text(value)
    return text if (number := as_float(text)) is None else f"{number:.5g}"


def _ranked(reasons: dict[tuple[str, str], Reason]) -> list[tuple[tuple[str, str], Reason]]:
    return sorted(reasons.items(), key=lambda each: (-severity(each[1].worst)[0], -each[1].count))


def _cell(cell: Any, kind: str, hardest: float) -> tuple[str, str]:
    """Its text and its colour. `hardest` is the greatest impact speed on its map."""
    if not cell[RAN]:
        return "", "#f3f4f6"
    doubt, ttc = " ?" * bool(cell[INCONCLUSIVE]), -cell[TTC]
    if kind == "share":
        share = cell[FAILED] / cell[RAN]
        # Rounding must not hide one failure among many cases, or one pass.
        text = "<1%" if 0 < share < 0.005 else ">99%" if 0.995 <= share < 1 else f"{share:.0%}"
        return text + doubt, _red(share) if share else "#fdf0c2" if doubt else "#e3f3e6"
    if kind == "impact":
        hit = cell[IMPACT] >= 0
        return (f"{cell[IMPACT] * KMH:.0f}", _red(cell[IMPACT] / max(hardest, 1))) if hit else ("–", "#e3f3e6")
    return (
        (f"{ttc:.1f}", _red(1 - ttc / SAFE_TTC))
        if ttc < SAFE_TTC
        else (f"{ttc:.1f}" if ttc < math.inf else "–", "#e3f3e6")
    )


def _red(heat: float) -> str:
    return f"hsl(8 85% {93 - 31 * heat:.0f}%)"


def _plotted(sketch: dict[str, Any], name: str) -> dict[str, Any]:
    """A series as an SVG path, with a gap where it is undefined."""
    values, (width, height) = sketch["series"][name], PLOT
    steps = max(len(sketch["series"]["distance"]) - 1, 1)
    greatest = max([value for value in values if value is not None and value < math.inf], default=0)
    unit = 10 ** math.floor(math.log10(max(greatest, 1)))
    top = unit * (math.floor(greatest / unit) + 1)
    path, pen = [], "M"
    for step, value in enumerate(values[: steps + 1]):
        if value is not None and value < math.inf:
            path.append(f"{pen}{step / steps * width:.0f} {height * (1 - value / top):.1f}")
        pen = "M" if value is None else "L"
    moment = min((sketch["time"] - sketch["start"]) * RATE / steps, 1) * width
    return {"path": "".join(path), "top": top, "end": round(sketch["start"] + steps / RATE, 1), "moment": round(moment)}
