"""What `mlflow.pyfunc.load_model` runs. Every registered model names this module, so its name stays."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..model import Bundle, InputError, Translator


class TranslatorModel:
    def __init__(self, translator: Translator) -> None:
        self.translator = translator

    def predict(self, model_input: Any, params: Any = None) -> Any:
        """One answer for one request, or a list of answers for a list or DataFrame of them.

        {"joints", "vision"} gives {"sentence"}, and {"sentence", "start", "vision"} gives {"joints"}.
        """
        if isinstance(model_input, Mapping):
            return self._answer(model_input)
        requests = model_input.to_dict("records") if hasattr(model_input, "to_dict") else model_input
        return [self._answer(request) for request in requests]

    def _answer(self, request: Any) -> dict[str, Any]:
        # A DataFrame with both kinds of request has NaN in the cells that a row does not use.
        cells = request.items() if isinstance(request, Mapping) else ()
        given = {key: value for key, value in cells if not isinstance(value, float | None)}
        if given.keys() - {"vision"} == {"joints"}:
            return {"sentence": self.translator.describe(**given)}
        if given.keys() - {"vision"} == {"sentence", "start"}:
            return {"joints": self.translator.act(**given).tolist()}
        raise InputError(
            "A request has the keys joints and vision, to describe, or sentence, start and vision, to act. "
            f"This one has {sorted(given)}."
        )


def _load_pyfunc(data_path: str) -> TranslatorModel:
    return TranslatorModel(Translator(Bundle.load(Path(data_path))))
