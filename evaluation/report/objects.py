"""The report on a model of objects: grids of imagined pictures, as in the paper's figures 3 and 4."""

import math
import random
from collections.abc import Sequence
from itertools import islice, product
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from ...model.objects import ObjectModel
from ...registry.record import Curves
from ...storage import SPLITS, Store
from ..object_scores import ObjectScores, Shown, is_right, meaning, score_objects, shown, table, warnings
from ..scores import sample
from ..selection import select_pictures
from . import charts
from .drawing import Picture, house_style, label
from .html import write_page

COLUMNS, MAX_TILES = 9, 27

Tile = tuple[str, NDArray[np.uint8]]


def write_object_report(
    model: ObjectModel, name: str, store: Store, curves: Curves | None, folder: Path
) -> dict[str, ObjectScores]:
    episodes, _ = select_pictures(store)
    examples = {
        str(split): shown(sample(each))
        for split in SPLITS
        if (each := [e for e in episodes if e.split == split])
    }
    scores = {split: score_objects(model, each) for split, each in examples.items()}
    headline, lexicon = list(scores)[-1], model.lexicon
    real = {
        meaning(lexicon, each.descriptions[0]): each.picture for split in examples.values() for each in split
    }
    usual = [group for group in lexicon.groups if lexicon.is_usual(group)]
    unseen = [w for w in islice(product(*usual), 10_000) if w and frozenset(w) not in lexicon.meanings]

    def imagined(descriptions: Sequence[tuple[str, ...]]) -> list[Tile]:
        """Each above a real picture of it, or above nothing if the store has none."""
        tiles = []
        for words in sorted(random.Random(0).sample(descriptions, min(MAX_TILES, len(descriptions)))):
            made = model.imagine(text := " ".join(words))
            tiles.append((text, np.vstack([made, real.get(meaning(lexicon, text), np.full_like(made, 255))])))
        return tiles

    above = "Each is imagined from the words alone. Below it is a real picture, where the store has one."
    with house_style():
        pictures = [
            _grid(
                "words",
                "Each is imagined from that word alone.",
                [(w, model.imagine(w)) for group in lexicon.groups for w in group][:90],
            ),
            _grid("unseen", above, imagined([lexicon.spelt(words) for words in unseen])),
            _grid("taught", above, imagined(lexicon.descriptions)),
            _grid(
                "mistakes",
                f"What it said of pictures in the {headline} split.",
                _mistakes(model, examples[headline]),
            ),
            charts.learning_curves(curves),
        ]
        write_page(
            folder,
            "objects.html",
            pictures,
            model.config,
            name=name,
            store=store.path.name,
            headline=headline,
            main=scores[headline],
            table=table(scores),
            warnings=warnings(scores),
        )
    return scores


def _mistakes(model: ObjectModel, examples: Sequence[Shown]) -> list[Tile]:
    named = zip(model.name_all([each.picture for each in examples]), examples, strict=True)
    wrong = [(naming, each) for naming, each in named if not is_right(model.lexicon, naming, each)]
    return [
        (f"{naming.text or 'no name'}, for {each.descriptions[0]}", each.picture)
        for naming, each in wrong[:MAX_TILES]
    ]


def _grid(name: str, caption: str, tiles: Sequence[Tile]) -> Picture:
    if not tiles:
        return Picture(name, "There are none.")
    rows, (height, width, _) = math.ceil(len(tiles) / COLUMNS), tiles[0][1].shape
    figure = Figure((1.15 * COLUMNS, rows * (0.45 + 1.05 * height / width)))
    for number, (title, picture) in enumerate(tiles, start=1):
        axes = figure.add_subplot(rows, COLUMNS, number)
        axes.imshow(picture, interpolation="none")
        axes.set_title(label(title, 17, 4), fontsize=7.5)
        axes.set_axis_off()
    return Picture(name, caption, figure)
