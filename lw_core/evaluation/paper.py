"""The figures on LatentWorld's project page, by the measure that they are context for. Its data is not ours."""

from lw_core.evaluation.tables import Table, Tables

_VIEWS = ("MMD, geometry", "MMD, semantics", "MMD, both")


def _table(columns: tuple[str, ...], rows: dict[str, tuple[float, ...]]) -> Table:
    return {name: dict(zip(columns, figures, strict=True)) for name, figures in rows.items()}


PAPER: dict[str, Tables] = {
    "reconstruction": {"CarlaSC": {"768 latents": {"mIoU": 93.63}, "1024 latents": {"mIoU": 94.71}}},
    "mmd": {
        "In its own extractors": _table(_VIEWS, {"3D, CarlaSC": (6.44, 11.3, 6.69), "4D, Waymo": (1.62, 1.5, 0.96)})
    },
    "occupancy": {"Waymo": _table(("0 s", "1 s", "2 s"), {"mIoU": (96.8, 73.1, 60.1)})},
    "forecasts": {"Waymo, its own split": {"vehicles": {"ADE": 1.03, "FDE": 2.32}}},
    "ablations": {
        "Latent count, CarlaSC": _table(
            ("mIoU", *_VIEWS),
            {
                "256": (85.45, 13.32, 10.95, 7.33),
                "512": (92.9, 9.9, 11.11, 6.97),
                "768": (93.63, 6.44, 11.3, 6.69),
                "1024": (94.71, 6.38, 12.36, 7.3),
            },
        ),
        "Outpainting's push weight, which our cells have no need of": _table(
            _VIEWS,
            {"0": (3.98, 3.56, 2.31), "0.5": (1.81, 1.81, 1.07), "1": (1.57, 1.86, 1.04), "1.5": (1.63, 1.85, 1.09)},
        ),
    },
}
