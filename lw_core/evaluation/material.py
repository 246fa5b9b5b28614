"""What a run of `lw eval` measures on. Each set is made once, and only if a table asks for it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from lw_core import formats
from lw_core.errors import LatentWorldError
from lw_core.evaluation.town_scenes import WIDE, town_scenes
from lw_core.generation import generate
from lw_core.models.layout import WINDOW
from lw_core.models.weights import Models
from lw_core.progress import Progress
from lw_core.scene.scene import Scene
from lw_core.training.own_data import sources

Item = TypeVar("Item")
HALVES = ("tuning", "test")


@dataclass(frozen=True, eq=False)
class Material:
    models: Models
    corpus: Path | None
    data: dict[str, list[Scene]]
    """The user's scenes, as frames, sequences, logs and maps."""
    count: int
    seed: int
    steps: int
    """Of training, for each run of an ablation."""
    progress: Progress

    @cached_property
    def generated(self) -> list[Scene]:
        return [generate(seed, models=self.models) for seed in self.seeds("generating")]

    def seeds(self, step: str, share: float = 1.0) -> Iterator[int]:
        return self.counted(range(self.seed, self.seed + self.part(share)), step)

    def part(self, share: float) -> int:
        return max(round(self.count * share), 1)

    def counted(self, items: Sequence[Item], step: str) -> Iterator[Item]:
        for done, item in enumerate(items):
            self.progress(done / len(items), step)
            yield item

    def towns(self, split: str = "held-out", steps: int = 1, share: float = 1.0, slope: float = 0.0) -> Iterator[Scene]:
        assert self.corpus
        cells = WIDE if steps > 1 else WINDOW
        scenes = town_scenes(self.corpus, split, self.part(share), self.seed, steps=steps, cells=cells, slope=slope)
        return (scene for _, scene in zip(self.seeds(f"{split} towns", share), scenes, strict=True))


def read_data(paths: Iterable[Path], half: str | None, progress: Progress) -> tuple[dict[str, list[Scene]], list[str]]:
    """The scenes in files and folders by kind, and a line for each file that was left out.

    In the order of their names, the scenes of a kind go to the two halves in turn.
    """
    kinds = defaultdict(list)
    refusals: list[str] = []
    for path in paths:
        found, before = list(sources(path)), len(refusals)
        for done, source in enumerate(found):
            progress(done / len(found), "importing")
            try:
                if isinstance(source, str):
                    raise LatentWorldError(source)
                scene = formats.load(source[0], scene=source[1])
                kinds[_kind(scene)].append(scene)
            except LatentWorldError as error:
                refusals.append(str(error))
        if len(refusals) - before == len(found):
            raise LatentWorldError(refusals[before] if found else f"{path} holds nothing to import")
    chosen = slice(HALVES.index(half), None, 2) if half else slice(None)
    halved = {kind: sorted(scenes, key=lambda scene: scene.name)[chosen] for kind, scenes in kinds.items()}
    return {kind: scenes for kind, scenes in halved.items() if scenes}, refusals


def _kind(scene: Scene) -> str:
    if any(actor.shape is not None for actor in scene.actors.values()) or scene.masks:
        return "sequences" if scene.steps > 1 else "frames"
    return "logs" if scene.steps > 1 else "maps"
