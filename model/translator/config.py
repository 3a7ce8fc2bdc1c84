"""Every setting of a translator and its training."""

from dataclasses import dataclass
from functools import partial
from typing import Literal

from ..config import TrainingConfig, setting

LAYERS, WIDTHS, SIZES, WEIGHTS, SHARES = (1, 16), (1, 4096), (0, 4096), (0, 1e6), (0, 1)

shape = partial(setting, shapes_network=True)


@dataclass(frozen=True)
class Config(TrainingConfig):
    """These are a translator's settings. docs/model.md gives the reasons for the defaults."""

    # The paper's networks.
    cell: Literal["lstm", "peephole_lstm", "gru"] = shape("lstm", "`lstm`, `peephole_lstm` or `gru`")
    bidirectional: bool = shape(False, "Encoders read both ways")
    sentence_layers: int = shape(1, "Layers of the sentence encoder and decoder", LAYERS)
    sentence_width: int = shape(48, "Units in each of those layers", WIDTHS)
    action_layers: int = shape(1, "Layers of the action encoder and decoder", LAYERS)
    action_width: int = shape(64, "Units in each of those layers", WIDTHS)
    encoder_layers: int = shape(0, "Layers of both encoders; 0 for as many as each one's decoder", (0, 16))
    encoder_width: int = shape(0, "Units in each of those layers; 0 for as many as in the decoder's", SIZES)
    latent_size: int = shape(48, "Dimensions of the shared space", WIDTHS)
    word_embedding_size: int = shape(
        32, "0 for one-hot words, and a decoder that is fed its own softmax", SIZES
    )
    beam_width: int = setting(5, "Beams of the sentence decoder, with word embeddings", (1, 64))
    rank_weight: float = setting(5.0, "Weight of the shared space in choosing between beams", WEIGHTS)
    mixture_size: int = shape(0, "Gaussians over each next posture; 0 for the posture itself", (0, 256))

    # Additions to them.
    pooled: bool = shape(True, "A code also comes from the mean of its encoder's outputs")
    joint_statistics: bool = shape(False, "An action's code also comes from each joint's mean and deviation")
    feed_code: bool = shape(True, "The action decoder is fed its code at every step")
    feed_sentence_code: bool = shape(True, "So is the sentence decoder")
    clock_size: int = shape(8, "Waves that tell both action networks which step it is", (0, 256))
    scene_rank: int = shape(16, "Products of an action's code with the first frame's features", SIZES)
    mix_rank: int = shape(0, "Products of the code with each frame's features, fed to the decoder", SIZES)
    variational: bool = shape(False, "A code is a Gaussian, from which answers can be sampled")
    text_encoder: str = shape("none", "A pretrained one's Hugging Face name, or its folder", shapes_data=True)

    # Vision.
    frame_encoder: str = shape(
        "attention",
        "Or `regions`, `convolutional`, `thumbnail` or a plugin. With `none`, given features go unused too",
        shapes_data=True,
        built_in=("attention", "regions", "convolutional", "thumbnail", "none"),
    )
    whiten_features: bool = shape(True, "Given features are whitened within scenes", shapes_data=True)
    frame_steps: int = setting(2000, "Training steps of `convolutional`", (1, 100_000_000), shapes_data=True)
    attention_heads: int = shape(2, "Places in a frame that `attention` can look at together", (1, 16))
    attention_channels: int = shape(32, "Channels of its convolutions", (4, 512))
    later_frames: int = setting(8, "Rows of a batch in which it sees a second frame", (0, 65_536))
    light_change: float = setting(0.3, "Deviation of the logarithm of a frame's random brightness", (0, 2))

    # The loss is alpha * sentence + beta * action + gamma * binding (Algorithm 1).
    distance: Literal["euclidean", "cosine"] = setting("euclidean", "The binding loss's; or `cosine`")
    margin: float = setting(1.0, "How much further apart unpaired codes are kept than paired ones", (0, 1e3))
    alpha: float = setting(1.0, "Weight of the sentence loss", WEIGHTS)
    beta: float = setting(50.0, "Weight of the action loss", WEIGHTS)
    gamma: float = setting(0.2, "Weight of the binding loss", WEIGHTS)
    place_weight: float = setting(0.3, "Weight of the loss that binds the places looked at", WEIGHTS)
    naming_weight: float = setting(0.3, "Weight of the loss that tells named things apart", WEIGHTS)
    change_weight: float = setting(0.3, "Weight of the hint to look where the picture changes", WEIGHTS)
    presence_weight: float = setting(0.1, "Weight of the loss that tells present from absent", WEIGHTS)
    gate_weight: float = setting(0.01, "Cost of looking, which ends it where it is of no use", WEIGHTS)
    align_takes: bool = setting(
        True, "Takes that differ in timing lose their waits, and are aligned", shapes_data=True
    )
    end_weight: float = setting(0.02, "Weight of the end-of-action loss, within the action loss", (1e-6, 1e6))
    kl_weight: float = setting(0.001, "Weight of a variational model's Kullback-Leibler loss", WEIGHTS)
    binding_terms: Literal["both", "paired", "margin"] = setting(
        "both", "Or only the `paired` or the `margin` term of equation 13"
    )
    repel_equal_sentences: bool = setting(False, "Rows with the same sentence count as unpaired")

    # A researcher's own code: see docs/extending.md.
    network: str = shape("paired", "Or a plugin's subclass of the paired autoencoders", built_in=("paired",))
    extra_loss: str = setting("none", "A plugin's loss term, which is added to the total", built_in=("none",))
    extra_loss_weight: float = setting(1.0, "Weight of that term", WEIGHTS)

    # What a batch holds.
    crossed_share: float = setting(0.5, "Share of rows decoded from the other encoder's code", SHARES)
    still_share: float = setting(0.35, "Share of rows that see only the first frame's features", SHARES)
    swapped_share: float = setting(0.35, "Share of rows whose decoder sees another motion's vision", SHARES)
    restarted_share: float = setting(0.0, "Share of rows that start from another row's first posture", SHARES)
    vision_noise: float = setting(0.05, "Deviation of an offset added to a row's scaled features", (0, 10))
    code_noise: float = setting(0.0, "Deviation of noise added to the sentence decoder's code", (0, 10))
    embedding_noise: float = setting(0.1, "Deviation of noise added to a text encoder's output", (0, 10))
    unpaired_rows: int = setting(
        16, "Rows added for episodes or sentences with no partner", (0, 65_536), shapes_data=True
    )
