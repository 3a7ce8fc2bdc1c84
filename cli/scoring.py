"""`prae eval`. MODEL is a registry URI or a bundle's folder."""

import click

from .options import data_option, json_option
from .output import print_json, print_scores, remark_left_out, remark_warnings, scores_json


@click.command("eval")
@click.argument("model")
@data_option
@json_option
def evaluate(model: str, data: str, as_json: bool) -> None:
    """Score a model on each split of the store, in both directions.

    \b
    Example:
      prae eval models:/cubes/1
    """
    from ..registry import load
    from ..storage import open_store
    from ..trainer import scores

    store = open_store(data)
    by_split, selection = scores.evaluate(load(model), store)
    remark_left_out(selection)
    if as_json:
        remark_warnings(by_split)
        print_json({"model": model, "scores": scores_json(by_split)})
    else:
        print_scores(by_split)
