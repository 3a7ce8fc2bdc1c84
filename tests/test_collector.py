"""The real collector against the simulator, over the real qi protocol on loopback."""

import signal
import socket
import subprocess
import sys
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
import pytest
from made_up import PRAE, prae, prae_json

pytest.importorskip("qi", reason="qi has no wheel for this platform")

from prae.collector import (
    HostClock,
    LockstepClock,
    RobotError,
    TakeError,
    collect,
    link,
    open_robot,
    record_take,
)
from prae.collector.link import Link
from prae.collector.robot import decode_image
from prae.core import SignatureError
from prae.simulator import World, serve
from prae.storage import Labels, open_store

WAVE = Labels(("wave",))


@pytest.fixture
def clock():
    return LockstepClock()


@pytest.fixture
def world(clock):
    return World(clock.now_s)


@pytest.fixture
def port(world):
    with serve(world) as port:
        yield port


@pytest.fixture
def robot(port, clock):
    with open_robot("127.0.0.1", port, clock) as robot:
        yield robot


@contextmanager
def prae_sim():
    with subprocess.Popen([PRAE, "sim", "--port", "0"], stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process, int(process.stdout.readline().split(":")[1].split(".")[0])
        finally:
            process.kill()


def slow_camera(world, clock, monkeypatch, seconds):
    draw = world.picture

    def picture(*size):
        clock.wait_until(clock.now_s() + seconds)
        return draw(*size)

    monkeypatch.setattr(world, "picture", picture)


def test_joints_and_frames_are_those_of_each_tick(world, robot):
    world.body.guide([(1.2, {"LShoulderPitch": 0.0})])
    [_] = collect(robot, "episodes.zarr", WAVE, steps=5)
    [episode] = store = open_store("episodes.zarr")
    np.testing.assert_allclose(episode.joints[:, 0], [1.2, 0.9, 0.6, 0.3, 0], atol=0.002)
    np.testing.assert_allclose(episode.times_s, [0, 0.3, 0.6, 0.9, 1.2])
    np.testing.assert_allclose(np.diff(episode.read("frame_stamp_s")), 0.3, atol=0.034)
    assert (episode.joints.shape, episode.frames.shape) == ((5, 10), (5, 120, 160, 3))
    assert episode.frames[0, 45, 48].argmax() == 0  # the red cube, in RGB order
    arm_pixels = (episode.frames.min(axis=3) > 200).sum(axis=(1, 2))
    assert (np.diff(arm_pixels) > 0).all()
    assert (store.signature.robot, store.signature.joint_unit) == ("simulated", "rad")


def test_slow_reads_do_not_shift_later_ticks(world, clock, robot, monkeypatch):
    slow_camera(world, clock, monkeypatch, 0.08)
    sent_s = record_take(robot, 100, 0.3, WAVE).measurements["sent_s"]
    assert sent_s[-1] - sent_s[0] == pytest.approx(99 * 0.3)


def test_a_take_that_cannot_keep_the_beat_is_offered_again_and_never_saved(world, clock, robot, monkeypatch):
    slow_camera(world, clock, monkeypatch, 0.45)
    rejections = []
    with pytest.raises(TakeError, match=r"spoilt 3 times.*450 ms"):
        list(collect(robot, "episodes.zarr", WAVE, steps=3, on_rejected=rejections.append))
    assert (len(rejections), Path("episodes.zarr").exists()) == (2, False)


def test_a_frozen_camera_spoils_the_take(world, robot):
    world.now_s = lambda: 7.0
    with pytest.raises(TakeError, match=r"step 2 of 5, the camera froze"):
        record_take(robot, 5, 0.3, WAVE)


def test_a_camera_that_gives_nothing_spoils_the_take(port, robot):
    with closing(Link("127.0.0.1", port)) as other:
        other.call("ALVideoDevice", "unsubscribe", *other.call("ALVideoDevice", "getSubscribers"))
    with pytest.raises(TakeError, match="no frame"):
        record_take(robot, 5, 0.3, WAVE)


def test_a_head_that_moves_spoils_the_take(world, robot):
    world.body.guide([(0.5, {"HeadYaw": 0.5})])
    with pytest.raises(TakeError, match="head moved"):
        record_take(robot, 5, 0.3, WAVE)


def test_the_head_may_be_aimed_until_the_first_take_and_put_back_after_a_nudge(world, clock, robot):
    yaws_rad, rejections = iter([0.4, 0.6, 0.4]), []

    def turn_head(take):
        world.body.guide([(0.1, {"HeadYaw": next(yaws_rad)})])
        clock.wait_until(clock.now_s() + 1)

    ids = list(
        collect(robot, "episodes.zarr", WAVE, 2, 2, before_take=turn_head, on_rejected=rejections.append)
    )
    assert (len(ids), len(rejections)) == (2, 1)
    assert "back to the store's (0.4, 0.199)" in str(rejections[0])
    with pytest.raises(SignatureError, match="period_s"):
        list(collect(robot, "episodes.zarr", WAVE, steps=2, period_s=0.1))


def test_handles_left_by_a_crash_are_cleared_and_others_are_not(port, clock):
    with closing(Link("127.0.0.1", port)) as other:
        handles = [
            other.call("ALVideoDevice", "subscribeCamera", n, 1, 0, 11, 30)
            for n in ["viewer"] + ["prae_collector"] * 7
        ]
        assert handles[-1] == ""
        with open_robot("127.0.0.1", port, clock) as robot:
            assert robot.sense().frame is not None
        assert other.call("ALVideoDevice", "getSubscribers") == handles[:1]


def test_a_second_command_is_told_who_has_the_robot(port, robot, clock):
    with (
        pytest.raises(RobotError, match=r"in use by prae collect \(process"),
        open_robot("localhost", port, clock),
    ):
        pass


def test_a_larger_frame_is_scaled_down_and_its_stamp_decoded():
    frame, stamp_s = decode_image((320, 240, 3, 11, 12, 500_000, bytes([9, 8, 7]) * 320 * 240))
    assert (frame.shape, list(frame[5, 5]), stamp_s) == ((120, 160, 3), [9, 8, 7], 12.5)


def test_the_simulator_moves_only_stiff_joints_and_within_limits(port, clock):
    with closing(Link("127.0.0.1", port)) as nao:
        nao.call("ALMotion", "setStiffnesses", "LArm", 1.0)
        nao.call("ALMotion", "setAngles", ["LElbowRoll", "RElbowRoll"], [1.0, 1.0], 0.5)
        clock.wait_until(5)
        assert nao.call("ALMotion", "getAngles", ["LElbowRoll", "RElbowRoll"], False) == pytest.approx(
            [-0.0349, 0.6]
        )


def test_the_commands_record_in_real_time_without_torch_ray_or_mlflow(monkeypatch):
    with prae_sim() as (simulator, port):
        command = ["collect", "--robot-ip", "127.0.0.1", "--port", port, "--sentence", "wave", "--steps", 4]
        assert prae_json(*command, "--takes", 2)["episodes"] == 2
        monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
        imported = {line.split()[-1] for line in prae(*command).stderr.splitlines()}
        simulator.send_signal(signal.SIGINT)
        assert simulator.wait(10) == 0
    assert "qi" in imported
    assert imported.isdisjoint({"torch", "ray", "mlflow"})
    times_s = [episode.times_s for episode in open_store("episodes.zarr")]
    np.testing.assert_allclose(times_s, [[0, 0.3, 0.6, 0.9]] * 3, atol=0.12)


def test_ctrl_c_loses_only_the_take_in_progress():
    with prae_sim() as (_, port):
        command = (
            f"collect --robot-ip 127.0.0.1 --port {port} --sentence wave --steps 6 --takes 9 --yes".split()
        )
        with subprocess.Popen(
            [PRAE, *command], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
        ) as process:
            saved = process.stdout.readline().split()[1]
            process.send_signal(signal.SIGINT)
            assert process.wait(10) == 130
            assert "Traceback" not in process.stderr.read()
    assert [episode.id for episode in open_store("episodes.zarr")] == [saved]


@pytest.mark.parametrize("fault", [signal.SIGKILL, signal.SIGSTOP])
def test_a_robot_that_dies_or_freezes_is_an_error_not_a_hang(fault, monkeypatch):
    with prae_sim() as (simulator, port), open_robot("127.0.0.1", port, HostClock()) as robot:
        monkeypatch.setattr(link, "DEADLINE_S", 0.5)
        simulator.send_signal(fault)
        with pytest.raises(RobotError, match=str(port)):
            record_take(robot, 5, 0.3, WAVE)


def test_a_wrong_address_says_what_to_do_and_makes_no_store():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        port = unused.getsockname()[1]
        result = prae(
            "collect", "--robot-ip", "127.0.0.1", "--port", port, "--sentence", "wave", "--steps", 4
        )
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    assert "Is the robot on" in result.stderr
    assert not Path("episodes.zarr").exists()


def test_without_qi_it_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "qi", None)
    with pytest.raises(RobotError, match="pip install qi"):
        Link("127.0.0.1", 9559)
