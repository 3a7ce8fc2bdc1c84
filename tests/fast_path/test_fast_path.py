"""The fused unrolling and the graphed step, against the plain loop on the CPU."""

import shutil
from dataclasses import replace
from functools import partial
from unittest.mock import patch

import numpy as np
import pytest
import torch
from emulator import launch_on_cpu

from prae.model.parallel import Shard
from prae.model.precision import uses_bfloat16
from prae.model.recurrent import layers as recurrent
from prae.model.recurrent.cells import make_cell
from prae.model.recurrent.fused import cuda, kernels_for, threads, unroll
from prae.model.recurrent.readout import Readout
from prae.model.recurrent.unroll import Feedback, plain_unroll
from prae.model.step import Stepper
from prae.model.translator.batches import Example, Examples
from prae.model.translator.config import Config
from prae.model.translator.network import PairedAutoencoders
from prae.model.translator.objective import TRANSLATION, batch_losses
from prae.model.translator.presets import PRESETS
from prae.model.vision.attention import SpatialAttention
from prae.model.vision.light import random_lights
from prae.model.vision.sampling import FrameSampler

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
on_each_device = pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu)])
in_each_precision = pytest.mark.parametrize(
    ("dtype", "tolerance"), [(torch.float64, 1e-11), (torch.float32, 1e-3)], ids=["float64", "float32"]
)
CONFIGS = {
    "default": Config(),
    "paper": Config(**PRESETS["paper"]),
    "deep": Config(bidirectional=True, action_layers=3, sentence_layers=2, action_width=37, variational=True),
    "gru": Config(cell="gru", distance="cosine"),
}


def compute_gradients(network, batch, config):
    shard = Shard.of_this_process()
    return shard.reduced(network, batch_losses(network, batch, config, shard))


@pytest.fixture(autouse=True)
def one_thread_and_every_kernel(monkeypatch):
    usual = torch.get_num_threads()
    torch.set_num_threads(1)
    monkeypatch.setenv("PRAE_GPU_KERNELS", "1")
    yield
    torch.set_num_threads(usual)


def plainly():
    return patch.object(recurrent, "unroll", plain_unroll)


def assert_near(results, references, tolerance):
    for result, reference in zip(results, references, strict=True):
        assert (result.cpu() - reference).norm() <= tolerance * reference.norm()


def problem(config, dtype=torch.float32):
    torch.manual_seed(0)
    examples = [
        Example(
            steps,
            ((0, *torch.randint(1, 6, (1 + steps % 4,)).tolist(), 0),) if steps % 5 else (),
            scene=f"scene {steps % 2}",
            motion=f"motion {steps % 3}",
        )
        for steps in range(2, 31)
    ]
    joints, vision = (torch.randn(sum(range(2, 31)), size).to(dtype) / 4 for size in (3, 2))
    network = PairedAutoencoders(config, 6, 3, 2).to(dtype)
    return network, Examples(joints, vision, examples, [(0, 5, 5, 5, 5, 5, 0)])


def outputs_and_gradients(run, dtype, device, kind, layers, width, fed, squash, lengths):
    torch.manual_seed(0)
    sizes = [fed + 2] + [width] * (layers - 1)
    cells = [make_cell(kind, size, width).to(device, dtype) for size in sizes]
    state_size = cells[0].state_count * layers * width
    shapes = [(9, len(lengths), 2), (len(lengths), state_size), (fed, width), (fed,)]
    given = [(torch.randn(shape) / 2).to(device, dtype).requires_grad_() for shape in shapes]
    inputs, state, *readout = given
    feedback = Feedback(torch.rand(len(lengths), fed).to(inputs), *readout, squash) if fed else None
    assert kernels_for(cells, fed, inputs) is not None or (kind, device) == ("gru", "cuda")
    outputs = run(cells, inputs, torch.tensor(lengths, device=device), state, feedback)
    wanted = [*given[: 4 if fed else 2], *(weight for cell in cells for weight in cell.parameters())]
    return [
        *outputs,
        *torch.autograd.grad(outputs, wanted, [torch.randn(o.shape).to(o) for o in outputs]),
    ]


@on_each_device
@in_each_precision
@pytest.mark.parametrize(
    ("kind", "layers", "width", "fed", "squash", "lengths"),
    [
        ("lstm", 1, 1, 0, None, [1]),
        ("peephole_lstm", 1, 100, 0, None, [3, 9, 1, 3, 9]),
        ("lstm", 3, 7, 0, None, [4, 4]),
        ("peephole_lstm", 2, 100, 10, "tanh", [2, 7, 9, 5]),
        ("lstm", 1, 200, 45, "tanh", [1, 6]),
        ("lstm", 2, 129, 0, None, [5, 9, 2, 9, 7]),
        ("gru", 1, 5, 0, None, [9, 8, 7, 7, 6, 5, 5, 4, 3, 3, 2, 1, 1]),
        ("gru", 2, 50, 4, "tanh", [3, 8, 8]),
        ("lstm", 2, 33, 9, "softmax", [5, 2, 5]),
        ("peephole_lstm", 1, 48, 1100, "softmax", [3, 4]),
    ],
)
def test_unrolling_gives_the_plain_outputs_and_gradients(
    kind, layers, width, fed, squash, lengths, dtype, tolerance, device
):
    case = kind, layers, width, fed, squash, lengths
    if uses_bfloat16(torch.empty(0, dtype=dtype, device=device), width):
        tolerance = 1e-2
    reference = outputs_and_gradients(plain_unroll, torch.float64, "cpu", *case)
    assert_near(outputs_and_gradients(unroll, dtype, device, *case), reference, tolerance)


@pytest.mark.skipif(not shutil.which("g++"), reason="there is no g++ to build the GPU's kernels for the CPU")
@pytest.mark.parametrize(
    "case",
    [
        ("lstm", 1, 5, 0, None, [3, 1]),
        ("peephole_lstm", 3, 13, 5, "tanh", [2, 3]),
        ("peephole_lstm", 1, 16, 35, "softmax", [2, 1]),
    ],
)
def test_the_gpus_kernels_give_the_plain_outputs_and_gradients_on_threads_of_the_cpu(case, tmp_path):
    with (
        patch("prae.model.recurrent.fused.kernels_for", return_value=cuda),
        patch.object(cuda, "THREADS", 64),
        patch.object(cuda.nvrtc, "launch", partial(launch_on_cpu, tmp_path)),
    ):
        emulated = outputs_and_gradients(unroll, torch.float64, "cpu", *case)
    cuda._source.cache_clear()
    assert_near(emulated, outputs_and_gradients(plain_unroll, torch.float64, "cpu", *case), 1e-11)


@on_each_device
@in_each_precision
@pytest.mark.parametrize("config", CONFIGS.values(), ids=CONFIGS)
def test_a_batch_gives_the_plain_losses_and_gradient(config, dtype, tolerance, device, monkeypatch):
    network, examples = problem(config, torch.float64)
    draw = examples.draw(config, 0)
    with plainly():
        reference = compute_gradients(network, examples.gather(draw), config)
    network, examples = problem(config, dtype)
    padded = examples.draw(config, 0, round_lengths=True)
    batch = examples.to(device).gather(padded._make(each.to(device) for each in padded))
    if uses_bfloat16(torch.empty(0, dtype=dtype, device=device), config.action_width):
        assert_near(compute_gradients(network, batch, config), reference, 1e-2)
        monkeypatch.setattr("prae.model.precision.has_bfloat16", lambda: False)
    assert_near(compute_gradients(network.to(device), batch, config), reference, tolerance)


@on_each_device
@pytest.mark.parametrize("config", CONFIGS.values(), ids=CONFIGS)
def test_steps_of_many_shapes_follow_a_plain_loop_with_torchs_own_optimiser(config, device):
    config = replace(config, batch_size=2, unpaired_rows=1, learning_rate=1e-3, schedule="constant")
    network, examples = problem(config)
    stepper = Stepper(network, examples, config, torch.device(device), TRANSLATION)
    losses = [stepper.step(number)[:-1] for number in range(12)]

    network, expected = problem(config)[0], []
    weights = list(network.parameters())
    optimiser = torch.optim.AdamW(weights, 1e-3, weight_decay=config.weight_decay)
    for number in range(12):
        with plainly():
            loss, gradient = compute_gradients(
                network, examples.gather(examples.draw(config, number)), config
            )
        for weight, part in zip(weights, gradient.split([each.numel() for each in weights]), strict=True):
            weight.grad = part.view_as(weight)
        torch.nn.utils.clip_grad_norm_(weights, config.gradient_limit or torch.inf)
        optimiser.step()
        expected.append(loss)
    assert_near(losses, expected, 1e-3)


@on_each_device
@pytest.mark.parametrize("preset", ["camera", "body", "kit"])
def test_steps_with_frames_alignment_or_mixtures_follow_float64_on_the_cpu(preset, device, monkeypatch):
    config = Config(**PRESETS[preset] | {"action_width": 128, "batch_size": 6, "learning_rate": 1e-4})
    pixels = np.random.default_rng(0).integers(256, size=(16, 32, 40, 3), dtype=np.uint8)
    rows = [Example(5 + row, ((0, 1 + row % 3, 0),)) for row in range(8)]

    def losses(device, dtype):
        torch.manual_seed(0)
        joints = (torch.randn(sum(row.steps for row in rows), 3) / 4).to(dtype)
        frames = FrameSampler(pixels.__getitem__, [[0, 3]] * 8) if preset == "camera" else None
        examples = Examples(joints, joints[:, :0], rows, frames=frames)
        examples.needs_aligning = preset == "body"
        network = PairedAutoencoders(config, 4, 3, 0, has_attention=bool(frames)).to(dtype)
        in_dtype = [examples.draw(config, step) for step in range(3)]
        examples.draw = lambda _, step, **options: in_dtype[step]._make(
            each.to(dtype) if each.is_floating_point() else each for each in in_dtype[step]
        )
        stepper = Stepper(network, examples, config, torch.device(device), TRANSLATION)
        return [stepper.step(number) for number in range(3)]

    exact = losses("cpu", torch.float64)
    assert_near(losses(device, torch.float32), exact, 0.05)
    if preset == "camera":  # and far nearer, once its convolutions are not rounded
        monkeypatch.setattr("prae.model.precision.has_bfloat16", lambda: False)
        monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)
        assert_near(losses(device, torch.float32), exact, 1e-3)


def test_feature_maps_and_their_gradients_in_training_follow_float64():
    torch.manual_seed(0)
    attention, pixels = (
        SpatialAttention(2, 32, 8, 8, 8),
        torch.randint(256, (8, 32, 40, 3), dtype=torch.uint8),
    )
    lights, wanted = random_lights(8, 0.3, np.random.default_rng(0)), torch.randn(8, 20, 32)

    def maps_and_gradient():
        maps = attention.feature_maps(pixels, lights)
        parts = torch.autograd.grad((maps * wanted).sum(), [*attention.convolutions.parameters()])
        return maps, torch.cat([each.flatten() for each in parts])

    maps, gradient = maps_and_gradient()  # in bfloat16, where the processor has it
    attention.double()
    exact_maps, exact_gradient = maps_and_gradient()
    assert_near([maps], [exact_maps], 0.03)
    assert torch.cosine_similarity(gradient, exact_gradient, dim=0) > 0.95


def test_a_readout_gives_each_real_step_once(monkeypatch):
    monkeypatch.setattr("prae.model.recurrent.readout.OUTPUTS_AT_ONCE", 12)
    readout, lengths = Readout(torch.nn.Linear(5, 3), torch.randn(6, 4, 5)), torch.tensor([6, 1, 3, 4])
    numbers = torch.arange(24).view(6, 4)
    outputs, taken, counts = map(torch.cat, zip(*readout.real_steps(numbers, lengths), strict=True))
    assert counts.tolist() == [4, 4, 4, 2]
    assert taken[:14].flatten().tolist() == [n for n in range(24) if n // 4 < lengths[n % 4]]
    torch.testing.assert_close(outputs, readout.outputs().flatten(0, 1)[taken])
    torch.testing.assert_close(readout.last_output(), readout.outputs()[..., -1])


def test_threads_that_share_a_batch_get_one_threads_gradient():
    network, examples = problem(CONFIGS["paper"], torch.float64)
    batch = examples.gather(examples.draw(CONFIGS["paper"], 0))
    alone = compute_gradients(network, batch, CONFIGS["paper"])
    torch.set_num_threads(2)
    with (
        threads.in_place_of_torchs(),
        patch("prae.model.recurrent.fused.cpu.share_out", wraps=threads.share_out) as spy,
    ):
        assert_near(compute_gradients(network, batch, CONFIGS["paper"]), alone, 1e-11)
    assert {len(call.args[1]) for call in spy.call_args_list} == {2}
    assert torch.get_num_threads() == 2


@needs_gpu
def test_a_step_does_not_wait_for_the_gpu():
    stepper = Stepper(*problem(Config()), Config(), torch.device("cuda"), TRANSLATION)
    stepper.step(0)
    torch.cuda.set_sync_debug_mode("error")
    try:
        losses = stepper.step(0)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert losses.isfinite().all()


@needs_gpu
def test_a_network_too_wide_for_the_kernels_still_trains():
    config = Config(action_width=300)
    losses = [
        Stepper(*problem(config), config, torch.device(device), TRANSLATION).step(0)
        for device in ("cuda", "cpu")
    ]
    assert_near(losses[:1], losses[1:], 1e-4)
