"""Every setting of a model and its training. A bundle stores them in full."""

from dataclasses import dataclass
from typing import Literal

from ..core import PraeError

# Inclusive. The upper limits are far above any use; they turn a slipped digit into a message.
LIMITS = {
    "sentence_layers": (1, 16),
    "sentence_width": (1, 4096),
    "action_layers": (1, 16),
    "action_width": (1, 4096),
    "encoder_layers": (0, 16),
    "encoder_width": (0, 4096),
    "latent_size": (1, 4096),
    "word_embedding_size": (0, 4096),
    "beam_width": (1, 64),
    "mixture_size": (0, 256),
    "frame_steps": (1, 100_000_000),
    "clock_size": (0, 256),
    "scene_rank": (0, 4096),
    "mix_rank": (0, 4096),
    "margin": (0, 1e3),
    "alpha": (0, 1e6),
    "beta": (0, 1e6),
    "gamma": (0, 1e6),
    "slack_steps": (0, 256),
    "end_weight": (1e-6, 1e6),
    "kl_weight": (0, 1e6),
    "crossed_share": (0, 1),
    "still_share": (0, 1),
    "swapped_share": (0, 1),
    "restarted_share": (0, 1),
    "vision_noise": (0, 10),
    "embedding_noise": (0, 10),
    "unpaired_rows": (0, 65_536),
    "width": (4, 256),
    "embedding_size": (1, 4096),
    "picture_weight": (0, 1e6),
    "dropout": (0, 0.9),
    "word_dropout": (0, 1),
    "shift_pixels": (0, 16),
    "light_change": (0, 2),
    "new_share": (0, 1),
    "learning_rate": (1e-9, 1e3),
    "weight_decay": (0, 100),
    "gradient_limit": (0, 1e6),
    "batch_size": (1, 65_536),
    "steps": (1, 100_000_000),
    "seed": (0, 2**31 - 1),
}


# Those that a trained model's weights and scalers depend on.
SHAPE_SETTINGS = (
    "cell",
    "bidirectional",
    "sentence_layers",
    "sentence_width",
    "action_layers",
    "action_width",
    "encoder_layers",
    "encoder_width",
    "latent_size",
    "word_embedding_size",
    "mixture_size",
    "frame_encoder",
    "pooled",
    "feed_code",
    "clock_size",
    "scene_rank",
    "mix_rank",
    "variational",
    "text_encoder",
    "width",
    "embedding_size",
)


class ConfigError(PraeError):
    """A setting is unknown or out of range."""


@dataclass(frozen=True)
class Optimising:
    """What the training step needs, for any network."""

    learning_rate: float = 5e-3
    schedule: Literal["constant", "cosine"] = "cosine"
    weight_decay: float = 0.0  # decoupled, as in AdamW
    gradient_limit: float = 1.0  # on the gradient's norm; 0 for none
    batch_size: int = 32
    steps: int = 1500
    seed: int = 0

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if name in LIMITS and not LIMITS[name][0] <= value <= LIMITS[name][1]:
                low, high = LIMITS[name]
                raise ConfigError(f"{name} is {value}, but must be from {low:,} to {high:,}.")


@dataclass(frozen=True)
class Config(Optimising):
    # The networks.
    cell: Literal["lstm", "peephole_lstm", "gru"] = "lstm"
    bidirectional: bool = False
    sentence_layers: int = 1
    sentence_width: int = 48
    action_layers: int = 1
    action_width: int = 64
    encoder_layers: int = 0  # of both encoders; 0 for as many as each one's decoder has
    encoder_width: int = 0  # likewise
    latent_size: int = 48
    word_embedding_size: int = 0  # 0 for one-hot words, and a decoder that is fed its own softmax
    beam_width: int = 5  # with word embeddings
    mixture_size: int = 0  # Gaussians over each next posture; 0 for the posture itself
    pooled: bool = True  # a code also comes from the mean of its encoder's outputs
    feed_code: bool = True  # the action decoder is fed its code at every step
    clock_size: int = 8  # waves that tell both action networks which step it is; 0 for none
    scene_rank: int = 16  # products with the first frame, added to an action's code both ways; 0 for none
    mix_rank: int = 0  # products of code and each frame, fed to the decoder; bundles of format 1 have them
    variational: bool = False  # a code is a Gaussian, from which answers can be sampled
    text_encoder: str = "none"  # a pretrained one's name on the Hugging Face hub, or its folder
    frame_encoder: Literal["regions", "convolutional", "thumbnail"] = "regions"  # for a store with frames
    frame_steps: int = 2000  # of the convolutional one's own training

    # The loss: alpha * sentence + beta * action + gamma * binding (Algorithm 1).
    distance: Literal["euclidean", "cosine"] = "euclidean"
    margin: float = 1.0
    alpha: float = 1.0
    beta: float = 50.0
    gamma: float = 0.2
    slack_steps: int = 0  # how early or late a stretch of motion may come, at no cost
    end_weight: float = 0.02  # of the end-of-action loss, within the action loss
    kl_weight: float = 0.001  # of a variational model's divergence from the standard Gaussian
    binding_terms: Literal["both", "paired", "margin"] = "both"  # of equation 13
    repel_equal_sentences: bool = False  # count rows with the same sentence as unpaired, as the authors do

    # Training.
    crossed_share: float = 0.5  # of batch rows in which each decoder is given the other encoder's code
    still_share: float = 0.35  # of batch rows that see only the first frame, held
    swapped_share: float = 0.35  # of batch rows, if not still, that see another motion in their scene
    restarted_share: float = 0.0  # of batch rows whose action starts from another row's first posture
    vision_noise: float = 0.05  # standard deviation, in scaled features
    embedding_noise: float = 0.1  # standard deviation, in a text encoder's scaled embeddings
    unpaired_rows: int = 16  # added to a batch, if there are episodes or sentences with no partner
