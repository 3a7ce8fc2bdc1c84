"""A model in closed loop with the simulator, through real qi. It knows two motions."""

import csv
import io
import shutil
import signal
import time
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pexpect
import pytest
from browser import PHONE, browser, button, serving, visit  # noqa: F401
from commands import converse, in_terminal
from made_up import number_takes, small_config, trained
from nao import Operator, at, calls, clock, write_plan  # noqa: F401
from playwright.sync_api import expect

from prae.collector import MotionError, PlanError, StoppedError, TakeError, open_robot, read_plan
from prae.core import SignatureError
from prae.model import Run, SentenceError, Translator, bare_words
from prae.registry import load
from prae.simulator import World, serve
from prae.storage import open_store
from prae.trainer.settings import make_config
from prae.workflows.demo import record
from prae.workflows.robot.acting import Actor, DeclinedError, _steps_to_describe
from prae.workflows.robot.judges import judge_for, speed_of
from prae.workflows.robot.trials import run_trials, tally

CUBES = read_plan("cubes")
FEW = [pattern for pattern in CUBES.patterns if pattern.key[1] in ("PUSH-L-FAST", "PUSH-R-FAST")]
PLAN = replace(
    CUBES, repeats=2, patterns=tuple(replace(p, labels=replace(p.labels, split="train")) for p in FEW)
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pusher")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(folder / "state"))
        number_takes(patch)
        record(PLAN, folder / "episodes.zarr", 5, lambda *progress: None, look="plain")
    training = trained(open_store(folder / "episodes.zarr"), make_config(overrides={"steps": 500}))
    training.bundle().save(folder / "model")
    return folder / "model"


@pytest.fixture(scope="module")
def model(folder):
    return load(folder)


@pytest.fixture
def world(clock):
    return World(clock.now_s, 9, look="plain", wait_until=clock.wait_until)


@pytest.fixture
def link(world):
    with serve(world) as port:
        yield ["--robot-ip", "127.0.0.1", "--port", port]


@contextmanager
def acting(world, clock, model, answers="", real=False, **options):
    with serve(world, as_real=real) as port, open_robot("127.0.0.1", port, clock) as robot:
        yield Actor(robot, model, Operator(answers), **options)


def tried(actor, plan):
    return list(run_trials(actor, plan, judge_for(actor, plan)))


def forward_mm(world):
    return 1e3 * (np.array(world.body.places_m())[:, 0] - 0.12)


def moves(calls):
    return [call for call in calls if call.method in ("setAngles", "setStiffnesses")]


def test_the_colour_chooses_the_arm_and_each_step_has_a_fresh_frame(world, clock, model, monkeypatch):
    frames, step = [], Run.step
    monkeypatch.setattr(
        Run, "step", lambda run, joints, frame: frames.append(frame) or step(run, joints, frame)
    )
    with acting(world, clock, model) as actor:
        for scene, moved in [("red+green", [True, False]), ("green+red", [False, True])]:
            world.set_scene(scene)
            assert speed_of(actor.obey("Push red, fast!")) == "FAST"
            assert (forward_mm(world) > 25).tolist() == moved
    assert len({frame.tobytes() for frame in frames}) == len(frames) > 45


def test_nothing_moves_for_an_unknown_word_or_another_kind_of_robot(world, clock, model, translator, calls):
    with acting(world, clock, model) as actor, pytest.raises(SentenceError, match="'blue'"):
        actor.obey("push blue fast")
    with pytest.raises(SignatureError, match="only seen a simulated"), acting(world, clock, model, real=True):
        pass
    with (
        acting(world, clock, model, real=True, other_robot=True) as actor,
        pytest.raises(DeclinedError, match="you would be asked"),
    ):
        actor.obey("push red fast")
    for changes, message in [
        ({"joint_unit": "scaled"}, "not in radians"),
        ({"image_size": (9, 9)}, "image_size"),
    ]:
        other = Translator(model.bundle)
        other.signature = replace(model.signature, **changes)
        with pytest.raises(SignatureError, match=message), acting(world, clock, other, other_robot=True):
            pass
    with pytest.raises(SignatureError, match="NAO's arms"), acting(world, clock, translator):
        pass
    assert moves(calls) == []


def test_an_order_that_was_never_taught_is_refused_or_its_nearest_is_offered(world, clock, model):
    with acting(world, clock, model) as actor, pytest.raises(SentenceError, match="Do you mean"):
        actor.obey(actor.agree_on("push rde fast"), yes=True)
    with acting(world, clock, model, "reject confirm") as actor:
        with pytest.raises(DeclinedError, match="Left undone"):
            actor.agree_on("push rde fast")
        assert actor.agree_on("push rde fast") == "push red fast"
        assert (forward_mm(world) < 7).all()
        actor.obey("could you push the red block fast, please?")
    assert forward_mm(world)[0] > 25


def test_what_is_not_in_view_is_refused_whatever_skips_prompts(run, folder, link, world):
    for scene, light, message in [
        ("green+blue", 1, "I don't see anything that I know as 'red'"),
        ("red+red", 1, "more than one"),
        ("red+green", 0.002, "room dark"),
    ]:
        world.set_scene(scene)
        world.light = light
        result = run("act", folder, "push red fast", *link, "--yes")
        assert (result.code, message in result.err, (forward_mm(world) < 7).all()) == (1, True, True)
    assert run("act", folder, "push red fast", *link, "--force").code == 0


def test_a_model_that_cannot_check_its_view_asks_before_each_motion(world, clock, model, calls):
    old = Translator(model.bundle)
    old.checks_view = False
    with acting(world, clock, old) as actor:
        with pytest.raises(DeclinedError, match="cannot tell whether"):
            actor.obey("push red fast")
        assert moves(calls) == []
        actor.obey("push red fast", yes=True)
    assert forward_mm(world)[0] > 25


def test_a_motion_that_is_more_like_another_sentences_is_noticed(world, model):
    frame = world.picture(120, 160, "bottom", 1)[None]
    motion = model.act("push green fast", model.usual_start, frame)
    assert model.mistaken_for("push green fast", motion, frame) is None
    assert model.mistaken_for("push red fast", motion, frame) == "push green fast"


def test_a_spoken_sentence_is_said_back_and_obeyed(folder, link, world, downloaded):
    if not shutil.which("espeak-ng"):
        pytest.skip("espeak-ng is not installed; .ci/run installs it")
    said, speech = [], ["--microphone", "robot", "--speech-model", downloaded("openai/whisper-tiny")]
    world.on_speech = said.append
    with in_terminal("act", folder, *link, *speech) as terminal:
        terminal.expect("Listening", timeout=120)
        time.sleep(0.5)  # of the room alone, for speech to stand out from
        world.room.speak("push green fast")
        terminal.expect("Did '", timeout=120)
    assert [bare_words(each) for each in said] == [("i", "heard", "push", "green", "fast")]
    assert forward_mm(world)[1] > 25


def test_a_model_of_the_simulator_rehearses_slowly_on_a_real_robot(world, clock, model, calls):
    def put_back(prompt):
        if prompt.title.startswith("Put everything"):
            assert max(call.arguments[2] for call in calls if call.method == "setAngles") * 7.19 < 0.7
            assert forward_mm(world)[0] > 25
            world.set_scene("red+green")

    with acting(world, clock, model, "confirm start confirm confirm", real=True, other_robot=True) as actor:
        actor.console.when = put_back
        actor.obey("push red fast")
        assert (actor.console.answers, forward_mm(world)[0] > 25) == ([], True)
        with pytest.raises(MotionError, match="left what was rehearsed"):
            actor.perform("push green fast", rehearsed_rad=np.array([model.usual_start]))


@pytest.mark.parametrize(
    ("mishap", "error", "message"),
    [
        (lambda world: setattr(world.faults, "repeated_frames", 1), TakeError, "camera froze"),
        (lambda world: setattr(world, "head_is_touched", True), StoppedError, "touch on the head"),
    ],
)
def test_a_frozen_camera_or_a_touch_stops_it_within_a_period(
    world, clock, model, calls, monkeypatch, mishap, error, message
):
    with acting(world, clock, model) as actor:
        actor.get_ready()
        at(clock, monkeypatch, 1.5, lambda: mishap(world))
        started_s = clock.now_s()
        with pytest.raises(error, match=message):
            actor.perform("push red fast")
        assert moves(calls)[-1].time_s < started_s + 1.5 + 0.6


def test_the_simulator_scores_trials_by_the_papers_rule(world, clock, model):
    right = PLAN.patterns[0]
    wrong = [
        replace(right, labels=replace(right.labels, motion=motion, split="test"))
        for motion in ("PUSH-L-SLOW", "PULL-L-FAST", "PUSH-R-FAST")
    ]
    with acting(world, clock, model) as actor:
        trials = tried(actor, replace(PLAN, patterns=(right, *wrong)))
    assert tally(trials) == {"train": (1, 1), "test": (0, 3)}
    assert [trial.failure[:16] for trial in trials[:3]] == ["", "It was fast.", "The cube moved -"]
    assert abs(trials[3].moved_m) < 0.001


def test_with_a_real_robot_the_operator_judges(world, clock, model):
    real = Translator(model.bundle)
    real.signature = replace(model.signature, robot="real")
    with acting(world, clock, real, real=True) as actor, pytest.raises(PlanError, match="Someone must"):
        tried(actor, PLAN)
    answers = "confirm start redo start confirm skip start reject skip"
    with acting(world, clock, real, answers, real=True) as actor:
        actor.console.when = lambda prompt: prompt.phase == "ready" and world.set_scene("green+red")
        trials = tried(actor, replace(PLAN, patterns=PLAN.patterns[:4]))
    assert [trial.failure for trial in trials] == ["", "The operator failed it."]


def test_the_commands_act_plot_describe_and_keep_a_sheet(run, folder, link, world, calls):
    assert run("act", folder, "push red fast", "--dry-run", *link).out == "Wrote motion.png.\n"
    assert (Path("motion.png").read_bytes()[1:4], moves(calls)) == (b"PNG", [])
    assert 24 <= run("act", folder, "push green fast", *link, "--json").json["steps"] <= 26
    assert forward_mm(world)[1] > 25

    world.set_scene("green+red")
    said = []
    world.on_speech = said.append
    assert run("describe", folder, *link, "--motion", "PUSH-R-FAST", "--steps", 32).out == "push red fast\n"
    assert said == ["push red fast"]
    assert "did not move" in run("describe", folder, *link, "--steps", 3).err

    only = ["--plan", "cubes", "--scene", "red+green", "--motion", "PUSH-L-FAST"]
    assert run("eval", folder, *link, *only, "--json").json["closed_loop"] == {"train": [1, 1]}
    [row] = csv.DictReader(Path("trials.csv").read_text("utf-8-sig").splitlines())
    assert (row["passed"], row["sentence"]) == ("1", "push red fast")
    assert "Unknown word" in run("eval", folder, *link, "--plan", "cubes").err
    assert "for use with --robot-ip" in run("eval", folder, "--plan", "cubes").err


def test_waits_are_cut_from_a_watched_take_only_once_and_a_sag_is_no_motion():
    take = np.array([0, 0, 0, 0, 0.5, 1, 1, 1, 1])[:, None]
    assert take[_steps_to_describe(take, model_trims_waits=False), 0].tolist() == [0, 0.5, 1]
    assert len(take[_steps_to_describe(take, model_trims_waits=True)]) == len(take)
    with pytest.raises(MotionError, match="did not move"):
        _steps_to_describe(np.linspace(0, 0.03, 30)[:, None], model_trims_waits=False)


def test_sentences_are_typed_one_after_another_until_the_terminal_closes(folder, link, world):
    with in_terminal("act", folder, *link) as terminal:
        converse(terminal, ("> ", "push bleu\n"), ("Unknown word 'bleu'", ""))
        converse(terminal, ("> ", "push red fast\n"), ("Did 'push red fast'", ""), ("> ", ""))
        assert any(world.stiffness().values())
        terminal.kill(signal.SIGHUP)
        terminal.expect(pexpect.EOF)
        assert terminal.wait() == 130
    assert (forward_mm(world)[0] > 25, any(world.stiffness().values())) == (True, False)


def test_ctrl_d_ends_the_sentences_and_a_pipe_needs_no_terminal(folder, link, run, monkeypatch):
    with in_terminal("act", folder, *link) as terminal:
        converse(terminal, ("> ", "\x04"))
        terminal.expect(pexpect.EOF)
        assert terminal.wait() == 0
    monkeypatch.setattr("sys.stdin", io.StringIO("push red fast\n"))
    assert [each["sentence"] for each in run("act", folder, *link, "--json").json["actions"]] == [
        "push red fast"
    ]


def test_a_phone_picks_a_sentence_sees_where_the_model_looks_and_stops_it(browser, folder, clock):
    is_in_real_time = False

    def wait_until(deadline_s):
        time.sleep(max(deadline_s - clock.now_s(), 0) * is_in_real_time)
        clock.wait_until(deadline_s)

    world = World(clock.now_s, 9, look="plain", wait_until=wait_until)
    with (
        serve(world) as port,
        serving("act", folder, "--robot-ip", "127.0.0.1", "--port", port) as (command, url),
        visit(browser, url, PHONE) as page,
    ):
        notices = page.locator("#notices")
        page.get_by_label("Sentence", exact=True).fill("push bleu")
        button(page, "Do it").tap()
        expect(notices).to_contain_text("Unknown word 'bleu'")
        page.get_by_label("Pick a sentence").select_option("push red fast")
        expect(page.get_by_alt_text("Where the model looks")).to_be_visible()
        button(page, "Do it").tap()
        expect(notices).to_contain_text("Did 'push red fast'")
        assert forward_mm(world)[0] > 25

        is_in_real_time = True  # or it would be over before a thumb could stop it
        world.set_scene("red+green")
        page.get_by_label("Pick a sentence").select_option("push green fast")
        button(page, "Do it").tap()
        expect(page.locator("#title")).to_have_text("Doing 'push green fast'")
        button(page, "Stop").tap()
        expect(notices).to_contain_text("Stopped.")
        assert forward_mm(world)[1] < 25
        page.once("dialog", lambda dialog: dialog.accept())
        button(page, "Quit").tap()
        expect(page.locator("#title")).to_have_text("prae has ended")
        assert command.wait(60) == 0


def test_a_phone_judges_a_trial_that_the_simulator_cannot(browser, folder, link):
    write_plan(scenes={"red+green": {}}, motions={"SHOVE": {"sentences": "push red fast"}})
    with (
        serving("eval", folder, *link, "--plan", "plan.yaml") as (command, url),
        visit(browser, url, PHONE) as page,
    ):
        for label in ("Go", "Fail"):
            button(page, label).tap()
        expect(page.locator("#title")).to_have_text("Finished: 0 of 1 trials passed")
        assert command.wait(60) == 0
    [row] = csv.DictReader(Path("trials.csv").read_text("utf-8-sig").splitlines())
    assert (row["failure"], int(row["steps"]) > 20) == ("The operator failed it.", True)


def test_a_model_with_no_vision_can_be_watched_on_the_simulator(world, clock, folder):
    store = open_store(folder.parent / "episodes.zarr")
    blind = Translator(trained(store, small_config(steps=100, frame_encoder="none")).bundle())
    with acting(world, clock, blind) as actor:
        actor.get_ready()
        views = []
        with suppress(MotionError):  # so poor a model may well run into the table
            actor.perform("push red fast", lambda _: views.append(actor.console.views["onlooker"].draw()))
    assert len({view.tobytes() for view in views[1:]}) > 1
