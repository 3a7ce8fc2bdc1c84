"""Break a recording in every way we know, with real processes: `python benchmarks/nothing_lost.py`.

The simulator keeps a ledger of every frame that it makes, with the joints at that moment. After each fault,
every episode that was reported as saved must be listed, every listed one must be whole and match the ledger
byte for byte, and the same command must then finish the plan.
"""

import argparse
import hashlib
import json
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
from programs import PRAE

from prae.collector import LockstepClock
from prae.collector.motion.joints import ARM_JOINTS
from prae.simulator import World, serve
from prae.storage import find_store

STEPS = 9
HOME = [1.2, 0.3, -1.2, -0.6, 0, 1.2, -0.3, 1.2, 0.6, 0]
KEYFRAMES = {"0": HOME, "1.2": {"LShoulderPitch": 0.5}, "2.4": HOME}
PATIENCE_S = 120
CANNOT_RUN_HERE = 77


def digest(frame: np.ndarray, joints: np.ndarray) -> str:
    return hashlib.sha256(frame.tobytes() + joints.astype(np.float32).tobytes()).hexdigest()


def be_the_robot(port: int, ledger_path: str) -> None:
    class WorldWithLedger(World):
        def picture(self, *arguments: Any) -> np.ndarray:
            frame, angles = super().picture(*arguments), self.sensed_angles_rad()
            joints = np.array([angles[name] for name in ARM_JOINTS])
            with Path(ledger_path).open("a") as ledger:
                ledger.write(f"{digest(frame, joints)} {joints[0]:6.3f}\n")
            return frame

    clock = LockstepClock()
    with serve(
        WorldWithLedger(clock.now_s, os.getpid(), scene="none", wait_until=clock.wait_until), port
    ) as port:
        print(port, flush=True)
        sys.stdin.read()
        os._exit(0)


def require(condition: object, otherwise: str) -> None:
    if not condition:
        sys.exit(f"FAILED: {otherwise}")


def wait_for(condition: Callable[[], object], what: str) -> None:
    deadline_s = time.monotonic() + PATIENCE_S
    while not condition():
        require(time.monotonic() < deadline_s, f"waited in vain for {what}")
        time.sleep(0.005)


class Lab:
    """A folder with a plan, a store, and robots and collectors that are all ended on the way out."""

    def __init__(self, stack: ExitStack, seed: int) -> None:
        self.stack, self.random = stack, random.Random(seed)
        self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        self.store = self.folder / "disk" / "episodes.zarr"
        self.store.parent.mkdir()
        self.checked: set[str] = set()
        self.set_repeats(1000)

    def set_repeats(self, repeats: int) -> None:
        motions = {name: {"sentences": name, "keyframes": KEYFRAMES} for name in ("wave", "nod")}
        (self.folder / "plan.yaml").write_text(json.dumps({"repeats": repeats, "motions": motions}))

    def start(self, command: list[Any], **options: Any) -> subprocess.Popen:
        environment = os.environ | {"XDG_STATE_HOME": str(self.folder)}
        process = subprocess.Popen(list(map(str, command)), cwd=self.folder, env=environment, **options)
        self.stack.enter_context(process)
        self.stack.callback(process.kill)
        return process

    def robot(self, port: int = 0) -> tuple[subprocess.Popen, int]:
        ledger = self.folder / f"ledger-{time.monotonic_ns()}"
        command = [sys.executable, Path(__file__).resolve(), "--be-the-robot", port, ledger]
        process = self.start(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        return process, int(process.stdout.readline())

    def collector(self, port: int) -> subprocess.Popen:
        command = [PRAE, "collect", "--robot-ip", "127.0.0.1", "--port", port, "--plan", "plan.yaml", "--yes"]
        with (self.folder / "log").open("a") as log:
            return self.start([*command, "--no-page", "--data", self.store], stdout=log, stderr=log)

    def log(self) -> str:
        return (self.folder / "log").read_text()

    def reported(self) -> list[str]:
        return [line.split()[1] for line in self.log().splitlines() if line.startswith("Saved ")]

    def wait_for_saves(self, count: int) -> None:
        wanted = len(self.reported()) + count
        wait_for(lambda: len(self.reported()) >= wanted, "a take to be saved")

    def staged(self) -> set[Path]:
        return set(self.store.glob("staging/.staged-*"))

    def arm_is_out(self) -> bool:
        return float(max(self.folder.glob("ledger-*")).read_text().split()[-1]) < 1

    def catch(self, process: subprocess.Popen, is_the_moment: Callable[[], object]) -> None:
        """Leave the process suspended at such a moment."""

        def look() -> bool:
            if is_the_moment():
                process.send_signal(signal.SIGSTOP)
                os.waitpid(process.pid, os.WUNTRACED)
                if is_the_moment():
                    return True
                process.send_signal(signal.SIGCONT)
            return False

        wait_for(look, "the moment")

    def check(self, *, afresh: bool = False) -> list[str]:
        """Returns the ids that are listed."""
        reported, store = self.reported(), find_store(self.store)
        episodes = [] if store is None else store.episodes(include_excluded=True)
        require(set(reported) <= {episode.id for episode in episodes}, "a saved episode is not listed")
        made = [line[:64] for path in self.folder.glob("ledger-*") for line in path.read_text().splitlines()]
        place = {each: number for number, each in enumerate(made)}
        for episode in episodes:
            if afresh or episode.id not in self.checked:
                found = list(map(digest, episode.frames, episode.joints))
                first = place.get(found[0], len(made))
                require(found == made[first : first + STEPS], f"{episode.id} is not what the robot sent")
                require(episode.sentences == (episode.motion,), f"{episode.id} has the wrong sentence")
                self.checked.add(episode.id)
        require("Traceback" not in self.log(), self.log())
        return [episode.id for episode in episodes]

    def finish(self, port: int) -> str:
        """The same command completes a plan that lacks a few takes."""
        repeats = max(Counter(episode.motion for episode in find_store(self.store)).values()) + 1
        self.set_repeats(repeats)
        require(self.collector(port).wait(PATIENCE_S) == 0, f"the command did not carry on: {self.log()}")
        count = len(self.check(afresh=True))
        require(count == 2 * repeats, f"{count} episodes for a plan of {2 * repeats}")
        require(find_store(self.store).verify() == (count, {}), "verify found damage")
        return f"{len(self.reported())} reported, {count} listed, all identical"


def kills(lab: Lab, times: int) -> str:
    _, port = lab.robot()
    for number in range(times):
        collector = lab.collector(port)
        if number % 5 == 4:  # while it starts and connects
            time.sleep(lab.random.uniform(0, 1.5))
        else:
            lab.wait_for_saves(1)
            time.sleep(lab.random.uniform(0, 0.4))
        collector.kill()
        require(collector.wait() == -signal.SIGKILL, f"the collector ended by itself: {lab.log()}")
        lab.check()
    return f"{times} SIGKILLs, {len(lab.staged())} of them mid-save; {lab.finish(port)}"


def signals(lab: Lab, times: int) -> str:
    _, port = lab.robot()
    for _ in range(times):
        for number, code in [(signal.SIGINT, 130), (signal.SIGTERM, 0)]:
            for is_the_moment, more in [(lab.arm_is_out, 0), (lab.staged, 1)]:
                collector = lab.collector(port)
                lab.wait_for_saves(1)
                lab.catch(collector, is_the_moment)
                before = len(lab.reported())
                collector.send_signal(number)
                collector.send_signal(signal.SIGCONT)
                require(collector.wait(PATIENCE_S) == code, f"exit {collector.returncode} on {number.name}")
                require(len(lab.reported()) == before + more, "a save was cut short, or half a take kept")
                require(lab.check() == lab.reported() and not lab.staged(), "something was left half done")
                left = [
                    name
                    for file in lab.folder.glob("prae/changes-*")
                    for name in json.loads(file.read_text())
                ]
                if more:  # the next run has also put back what the stop in mid-take left
                    require(not left, "the robot was not put back")
                else:
                    require(
                        "arm stiffness" in left and "head stiffness" not in left,
                        "the arms were not left holding",
                    )
    return f"SIGINT and SIGTERM, mid-take and mid-save, {times} time(s) each; {lab.finish(port)}"


def robot_faults(lab: Lab, times: int) -> str:
    robot, port = lab.robot()
    collector = lab.collector(port)
    for number, fault in enumerate([signal.SIGKILL, signal.SIGSTOP] * times, start=1):
        lab.wait_for_saves(1)
        lab.catch(collector, lab.arm_is_out)
        robot.send_signal(fault)
        collector.send_signal(signal.SIGCONT)
        wait_for(lambda number=number: lab.log().count("The robot is lost") == number, "the loss to be seen")
        lab.check()
        if fault == signal.SIGKILL:
            robot, _ = lab.robot(port)
        else:
            robot.send_signal(signal.SIGCONT)
    lab.wait_for_saves(1)
    collector.terminate()
    require(collector.wait(PATIENCE_S) == 0, "the collector did not outlive the faults")
    return f"robot killed and frozen mid-take, {times} time(s) each, under one collector; {lab.finish(port)}"


def full_disk(lab: Lab, times: int) -> str:
    def mount(options: str) -> None:
        subprocess.run(["mount", "-t", "tmpfs", "-o", options, "tmpfs", lab.store.parent], check=True)

    mount("size=1m")
    lab.stack.callback(subprocess.run, ["umount", lab.store.parent])
    _, port = lab.robot()
    for number in range(1, times + 1):
        mount(f"remount,size={1024 * number + lab.random.randrange(400)}k")
        require(lab.collector(port).wait(PATIENCE_S) == 1, "a full disk is not an error")
        require("No space left" in lab.log().splitlines()[-1], f"the cause is not named: {lab.log()}")
        require(lab.check() == lab.reported() and not lab.staged(), "something was left half done")
    mount("remount,size=64m")
    return f"disk filled {times} time(s); {lab.finish(port)}"


def two_collectors(lab: Lab, times: int) -> str:
    ports = [lab.robot()[1] for _ in range(2)]
    collectors, listed, listings = [lab.collector(port) for port in ports], set(), 0
    deadline_s = time.monotonic() + PATIENCE_S * times
    while len(listed) < 10 * times or lab.log().count("Exposure") < 2:
        require(time.monotonic() < deadline_s, "the collectors make no progress")
        now_listed = set(lab.check())
        require(listed <= now_listed, "an episode vanished")
        listed, listings = now_listed, listings + 1
        time.sleep(0.01)
    for collector in collectors:
        collector.terminate()
    require([each.wait(PATIENCE_S) for each in collectors] == [0, 0], f"a collector failed: {lab.log()}")
    return f"two collectors on one new store, listed {listings} times meanwhile; {lab.finish(ports[0])}"


# With how many times each is done: in full, and with --quick.
SCENARIOS = {
    "kills": (kills, 100, 2),
    "signals": (signals, 5, 1),
    "robot": (robot_faults, 3, 1),
    "disk": (full_disk, 5, 1),
    "two": (two_collectors, 10, 1),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=SCENARIOS)
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--be-the-robot", nargs=2, help=argparse.SUPPRESS)
    parser.add_argument("--may-mount", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.be_the_robot:
        be_the_robot(int(options.be_the_robot[0]), options.be_the_robot[1])

    for name in [options.only] if options.only else SCENARIOS:
        scenario, in_full, quickly = SCENARIOS[name]
        if scenario is full_disk and not options.may_mount:
            # A small disk of its own, which no other process can see.
            private = ["unshare", "--map-root-user", "--mount"]
            if subprocess.run(["env", *private, "true"], capture_output=True).returncode:
                print("disk: not run, for it needs Linux's mount namespaces")
                sys.exit(CANNOT_RUN_HERE)
            command = [sys.executable, *sys.argv, "--only", name, "--may-mount"]
            require(subprocess.run([*private, *command]).returncode == 0, "see above")
            continue
        with ExitStack() as stack:
            outcome = scenario(Lab(stack, options.seed), quickly if options.quick else in_full)
        print(f"{name}: {outcome}", flush=True)


if __name__ == "__main__":
    main()
