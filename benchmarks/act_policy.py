"""LeRobot's ACT, shrunk for a CPU. `peer.py` runs this in LeRobot's environment, which has no prae.

It trains for a given time, and then answers pickled requests on its standard input.
"""

import math
import os
import pickle
import sys
import time

import torch
from huggingface_hub import hf_hub_download
from lerobot.configs.types import FeatureType, PolicyFeature
from lerobot.datasets.lerobot_dataset import LeRobotDataset
from lerobot.datasets.video_utils import decode_video_frames
from lerobot.policies.act.configuration_act import ACTConfig
from lerobot.policies.act.modeling_act import ACTPolicy
from safetensors.torch import load_file
from torch import Tensor, nn

SHRUNK = {"dim_model": 128, "n_heads": 4, "dim_feedforward": 512, "n_encoder_layers": 2, "use_vae": False}
CHUNK_STEPS, LEARNING_RATE, BACKBONE_LEARNING_RATE, WARM_UP_SHARE = 40, 1e-3, 1e-4, 0.05
IMAGENET_MEAN, IMAGENET_DEVIATION = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[
    ..., None, None
]
STATE, TASK, IMAGE = "observation.state", "observation.environment_state", "observation.images.camera"


class Demonstrations:
    """These are all steps of a data set, decoded once, so that none of ACT's time goes on video."""

    def __init__(self, folder: str) -> None:
        data = LeRobotDataset("local/peer", root=folder)
        meta, table, camera = data.meta, data.hf_dataset.with_format("torch")[:], data.meta.video_keys[0]
        frames, ends = [], []
        for number, episode in enumerate(meta.episodes):
            start_s, steps = episode[f"videos/{camera}/from_timestamp"], episode["length"]
            times_s = [start_s + step / meta.fps for step in range(steps)]
            path = data.root / meta.get_video_file_path(number, camera)
            frames.append((255 * decode_video_frames(path, times_s, data.tolerance_s, "pyav")).round().byte())
            ends += [episode["dataset_to_index"]] * steps
        self.frames, self.joints, self.actions = torch.cat(frames), table[STATE], table["action"]
        self.mean, self.deviation = self.joints.mean(dim=0), self.joints.std(dim=0) + 1e-3
        self.words = sorted({word for task in meta.tasks.index for word in task.split()})
        self.tasks = torch.stack([self.one_hot(task) for task in meta.tasks.index])[table["task_index"]]
        # Past its end, an episode holds its last posture. ACT cannot say that it is done, and must stay
        # still.
        chunks = torch.arange(len(ends))[:, None] + torch.arange(CHUNK_STEPS)
        self.chunks = chunks.minimum(torch.tensor(ends)[:, None] - 1)

    def one_hot(self, sentence: str) -> Tensor:
        """Each word has its own place, so that ACT can share what it learns between sentences."""
        return torch.tensor([float(word in sentence.split()) for word in self.words])

    def scaled(self, joints: Tensor) -> Tensor:
        return (joints - self.mean) / self.deviation


class AlreadyEncoded(nn.Module):
    """This stands in for a frozen backbone, whose features are found once."""

    def forward(self, features: Tensor) -> dict[str, Tensor]:
        return {"feature_map": features}


def normalised(frames: Tensor) -> Tensor:
    return ((frames / 255 - IMAGENET_MEAN) / IMAGENET_DEVIATION).contiguous(memory_format=torch.channels_last)


def untrained(data: Demonstrations) -> ACTPolicy:
    config = ACTConfig(
        input_features={
            STATE: PolicyFeature(FeatureType.STATE, data.joints.shape[1:]),
            TASK: PolicyFeature(FeatureType.ENV, data.tasks.shape[1:]),
            IMAGE: PolicyFeature(FeatureType.VISUAL, data.frames.shape[1:]),
        },
        output_features={"action": PolicyFeature(FeatureType.ACTION, data.joints.shape[1:])},
        chunk_size=CHUNK_STEPS,
        n_action_steps=CHUNK_STEPS,
        pretrained_backbone_weights=None,
        optimizer_lr_backbone=BACKBONE_LEARNING_RATE,
        dropout=0.0,
        device="cpu",
        **SHRUNK,
    )
    policy, weights = (
        ACTPolicy(config),
        load_file(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors")),
    )
    policy.model.backbone.load_state_dict({name: each for name, each in weights.items() if name[:3] != "fc."})
    return policy.to(memory_format=torch.channels_last)


def train(policy: ACTPolicy, data: Demonstrations, budget_s: float, is_frozen: bool) -> int:
    """Return the number of samples that it had time for."""
    halved = torch.autocast("cpu", enabled=torch.backends.cpu.get_cpu_capability() == "AVX512")
    backbone, batch_size, samples = policy.model.backbone, 32 if is_frozen else 8, 0
    if is_frozen:  # and finding its features is not counted either
        with torch.no_grad(), halved:
            features = torch.cat(
                [backbone(normalised(part))["feature_map"] for part in data.frames.split(32)]
            )
        policy.model.backbone = AlreadyEncoded()
    optimiser = torch.optim.AdamW(policy.get_optim_params(), LEARNING_RATE, weight_decay=1e-4, fused=True)
    rates, started_s = [group["lr"] for group in optimiser.param_groups], time.process_time()
    while (share := (time.process_time() - started_s) / budget_s) < 1:
        for group, rate in zip(optimiser.param_groups, rates, strict=True):
            group["lr"] = rate * min(share / WARM_UP_SHARE, (1 + math.cos(math.pi * share)) / 2)
        rows = torch.randint(len(data.joints), (batch_size,))
        batch = {
            STATE: data.scaled(data.joints[rows]),
            TASK: data.tasks[rows],
            IMAGE: features[rows] if is_frozen else normalised(data.frames[rows]),
            "action": data.scaled(data.actions[data.chunks[rows]]),
            "action_is_pad": torch.zeros(batch_size, CHUNK_STEPS, dtype=torch.bool),
        }
        with halved:
            loss, _ = policy.forward(batch)
        optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(policy.parameters(), 10)
        optimiser.step()
        samples += batch_size
    policy.model.backbone = backbone
    return samples


def serve(folder: str) -> None:
    answers = os.fdopen(os.dup(1), "wb", buffering=0)
    os.dup2(2, 1)  # whatever a library prints must not get among the answers
    torch.set_num_threads(1)
    data = Demonstrations(folder)
    while sys.stdin.buffer.peek():
        request, *values = pickle.load(sys.stdin.buffer)
        if request == "train":
            torch.manual_seed(values[0])
            answer = train(policy := untrained(data), data, *values[1:])
        else:
            sentence, joints, frame = values
            batch = {
                STATE: data.scaled(torch.tensor(joints).float())[None],
                TASK: data.one_hot(sentence)[None],
                IMAGE: normalised(torch.tensor(frame).permute(2, 0, 1)[None]),
            }
            answer = (policy.predict_action_chunk(batch)[0] * data.deviation + data.mean).tolist()
        pickle.dump(answer, answers)


serve(sys.argv[1])
