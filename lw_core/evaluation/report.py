"""The results of `lw eval` as JSON, and as one page of tables and plots."""

import base64
import io
import json
import math
from collections.abc import Mapping
from pathlib import Path

import jinja2
from matplotlib.figure import Figure

from lw_core.evaluation.paper import PAPER
from lw_core.evaluation.tables import Table, Tables, transposed

RESULTS, REPORT = "results.json", "report.html"
_UNPLOTTED = ("cases", "actors", "moving vehicles", "vehicles", "sightings", "latents", "way from floor to control %")
_ACROSS = 4


def as_json(settings: Mapping[str, object], results: Mapping[str, Tables]) -> str:
    """What could not be measured is null."""
    measured = {
        name: {
            title: {
                row: {k: round(float(v), 3) if math.isfinite(v) else None for k, v in figures.items()}
                for row, figures in table.items()
            }
            for title, table in tables.items()
        }
        for name, tables in results.items()
    }
    context = {name: PAPER[name] for name in results if name in PAPER}
    return json.dumps(
        {"settings": settings, "results": measured, "paper_for_context": context}, indent=2, ensure_ascii=False
    )


def write_report(folder: Path, settings: Mapping[str, object], results: Mapping[str, Tables]) -> None:
    loader = jinja2.FileSystemLoader(Path(__file__).parent)
    pages = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined)
    pages.filters |= {"figure": _text, "plot": _plot, "transposed": transposed}
    page = pages.get_template(REPORT).render(settings=settings, results=results, paper=PAPER)
    (folder / RESULTS).write_text(as_json(settings, results), "utf-8")
    (folder / REPORT).write_text(page, "utf-8")


def _text(value: float) -> str:
    if not math.isfinite(value):
        return ""
    return f"{value:,.0f}" if value == round(value) or abs(value) >= 1000 else f"{value:.{1 + (abs(value) < 10)}f}"


def _plot(table: Table, by_row: bool) -> str:
    """A data URL of bars: a panel for each column or, `by_row`, for each row, so that a panel has one unit."""
    panels = {name: bars for name, bars in (table if by_row else transposed(table)).items() if name not in _UNPLOTTED}
    names = list(dict.fromkeys(name for bars in panels.values() for name in bars if name not in _UNPLOTTED))
    across, down = min(len(panels), _ACROSS) or 1, math.ceil(len(panels) / _ACROSS) or 1
    figure = Figure((2 + 2.6 * across, down * (0.7 + 0.22 * len(names))), layout="constrained")
    for number, (title, bars) in enumerate(panels.items()):
        axes, values = figure.add_subplot(down, across, number + 1), [bars.get(name, math.nan) for name in names]
        axes.bar_label(
            axes.barh(range(len(names)), values, color="#2f7de1"), [*map(_text, values)], fontsize=8, padding=2
        )
        axes.set_yticks(
            range(len(names)), [name * (number % across == 0) for name in names], fontsize=8, parse_math=False
        )
        axes.set_title(title, fontsize=9, loc="left", parse_math=False)
        axes.set(xticks=[], ylim=(len(names) - 0.5, -0.5), xmargin=0.2)
        axes.spines[["top", "right", "bottom"]].set_visible(False)
    image = io.BytesIO()
    figure.savefig(image, format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(image.getvalue()).decode()
