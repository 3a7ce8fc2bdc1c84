"""The one inference path. Inputs and outputs are in the store's units."""

from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray

from ..core import PraeError
from .bundle import Bundle
from .codec import InputError


class Translator:
    def __init__(self, bundle: Bundle) -> None:
        self.bundle = bundle
        self.config = bundle.config
        self.signature = bundle.codec.signature
        self.vision = bundle.codec.vision  # "features", "frames" or "none"
        self.words = bundle.codec.vocabulary.words

    @torch.inference_mode()
    def describe(self, joints: ArrayLike, vision: ArrayLike | None = None) -> str:
        """A sentence for joints (T, J). If `vision` is shorter, its last row is held."""
        codec, network = self.bundle.codec, self.bundle.network
        scaled, seen = codec.scale_joints(joints), codec.see(vision)
        if len(seen) > len(scaled):
            raise InputError(f"There are {len(seen)} steps of vision for {len(scaled)} steps of joints.")
        seen = seen[torch.arange(len(scaled)).clamp(max=len(seen) - 1)]
        code = network.action.encode(scaled[:, None], seen[:, None], torch.tensor([len(scaled)]))
        logits = network.sentence.decode(code, codec.longest.sentence_words)
        return codec.vocabulary.decode(logits[:, 0].argmax(dim=1).tolist())

    def begin(self, sentence: str, start: ArrayLike) -> "Run":
        """Start acting in closed loop from the posture `start` (J,)."""
        return Run(self.bundle, sentence, start)

    def act(self, sentence: str, start: ArrayLike, vision: ArrayLike | None = None) -> NDArray[np.float32]:
        """Joints (T, J) as a robot that followed perfectly would move. Row 0 is `start`.

        If `vision` is shorter than the action, its last row is held.
        """
        run = self.begin(sentence, start)
        self.bundle.codec.see(vision)  # refuses bad vision as a whole, before any of it is used
        rows: Any = [None] if vision is None else np.asarray(vision)
        motion, done = [np.array(start, np.float32)], False
        while not done:
            target, done = run.step(motion[-1], rows[min(len(motion), len(rows)) - 1])
            motion.append(target)
        return np.stack(motion)


class Run:
    """One action in progress."""

    @torch.inference_mode()
    def __init__(self, bundle: Bundle, sentence: str, start: ArrayLike) -> None:
        self._codec, self._action = bundle.codec, bundle.network.action
        self._codec.scale_joints(_one_row(start))  # refuses a bad posture before anything moves
        words = torch.tensor(self._codec.vocabulary.encode(sentence))
        code = bundle.network.sentence.encode(words[:, None], torch.tensor([len(words)]))
        self._state = self._action.begin(code)
        self._steps_left = self._codec.longest.action_steps - 1
        self._chance_of_going_on = 1.0
        self.done = False

    @torch.inference_mode()
    def step(self, joints: ArrayLike, frame: ArrayLike | None = None) -> tuple[NDArray[np.float32], bool]:
        """The next target (J,) and whether it is the last, from the joints (J,) and vision sensed now."""
        if self.done:
            raise PraeError("This action has ended. Call begin() for another.")
        scaled = self._codec.scale_joints(_one_row(joints))
        seen = self._codec.see(None if frame is None else _one_row(frame))
        target, end_logit, self._state = self._action.step(scaled, seen, self._state)
        if not target.isfinite().all():
            raise InputError("The joints or vision are so far from training that the model gives no number.")

        # Ending at the median of the predicted lengths works even where no single step is likely to be last.
        self._chance_of_going_on *= float((-end_logit).sigmoid())
        self._steps_left -= 1
        self.done = self._chance_of_going_on <= 0.5 or self._steps_left <= 0
        return self._codec.joint_scaler.unscale(target[0]).numpy(), self.done


def _one_row(values: Any) -> list[Any]:
    return [values]
