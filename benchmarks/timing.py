"""How well `prae collect` keeps its beat: `python benchmarks/timing.py`. Linux only; it takes 12 minutes.

The collector plays a motion on `prae sim` with 40 ms of latency, in real time, while a client uses its page.
It records 1,000 ticks twice: as one take, which shows drift, and as takes of 39 steps, which shows what
saving does to ticks and memory. A loop that only sleeps runs beside it, to show the machine's own lateness.
"""

import argparse
import json
import math
import os
import subprocess
import sys
import tempfile
import threading
import time
import urllib.request
from contextlib import suppress
from pathlib import Path

import numpy as np
from programs import PRAE, serving

from prae.storage import open_store

PERIOD_S = 0.3
POSES = {
    "up": [0.4, 0.9, -0.1, -1.5, 0, 0.4, -0.9, 0.1, 1.5, 0],
    "out": [0.9, 0.2, -0.5, -1.0, 0, 0.9, -0.2, 0.5, 1.0, 0],
}


def write_plan(path: Path, steps: int, takes: int) -> None:
    swings = 2 * max(1, steps // 20)
    times_s = np.linspace(0, (steps - 1) * PERIOD_S, swings + 1).round(3)
    keyframes = {str(time_s): list(POSES)[number % 2] for number, time_s in enumerate(times_s)}
    motions = {"SWING": {"sentences": "swing", "keyframes": keyframes}}
    path.write_text(json.dumps({"repeats": takes, "poses": POSES, "motions": motions}))


def use_page(url: str, process_id: int, done: threading.Event, memory_mb: list[float]) -> None:
    """As an open page does, five times a second, and as someone scrubbing through the newest episode."""
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    base, _, token = url.partition("?token=")
    opener.addheaders = [("Authorization", f"Bearer {token}")]

    def get(path: str) -> bytes:
        with opener.open(f"{base}api/{path}", timeout=5) as response:
            return response.read()

    while not done.wait(0.2):
        with suppress(OSError):  # before the first frame, and as the collector ends
            if json.loads(get("status"))["phase"] == "recording":
                pages = int(Path(f"/proc/{process_id}/statm").read_text().split()[1])
                memory_mb.append(pages * os.sysconf("SC_PAGE_SIZE") / 1e6)
            get("camera.jpg")
            for episode in json.loads(get("episodes?limit=1"))["episodes"]:
                get(f"episodes/{episode['id']}/frames/{len(memory_mb) % episode['steps']}.jpg")


def only_sleep(done: threading.Event, lateness_s: list[float]) -> None:
    deadline_s = time.monotonic()
    while not done.is_set():
        deadline_s += PERIOD_S
        time.sleep(max(deadline_s - time.monotonic(), 0))
        lateness_s.append(time.monotonic() - deadline_s)


def measure(folder: Path, port: str, steps: int, takes: int) -> bool:
    write_plan(folder / "plan.yaml", steps, takes)
    command = [PRAE, "collect", "--robot-ip", "127.0.0.1", "--port", port, "--plan", "plan.yaml", "--yes"]
    done, memory_mb, sleeper_s, rejected, priority = threading.Event(), [], [], 0, 0
    threads = [threading.Thread(target=only_sleep, args=[done, sleeper_s])]
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*command, "--page-port", "0"], cwd=folder, **pipes) as collector:
        for line in collector.stderr:
            if line.startswith("The page is at"):
                arguments = [line.split()[-1], collector.pid, done, memory_mb]
                threads.append(threading.Thread(target=use_page, args=arguments))
                for thread in threads:
                    thread.start()
            elif line.startswith("Recording"):
                priority = os.sched_getparam(collector.pid).sched_priority
            elif line.startswith(("Not kept", "Error")):
                rejected += 1
                print(line, end="")
    done.set()
    if collector.returncode:
        return False
    if not memory_mb:
        sys.exit("The page never answered, so it was no load on the collector.")

    episodes = open_store(folder / "episodes.zarr").episodes()
    late_ms = 1e3 * np.concatenate([episode.read("lateness_s") for episode in episodes])
    # How far the last tenth of a take's requests lie from the grid, less how far its first tenth do.
    off_grid_ms = [1e3 * (e.read("sent_s") - PERIOD_S * np.arange(steps)) for e in episodes]
    drift_ms = np.mean([np.median(ms[-steps // 10 :]) - np.median(ms[: steps // 10]) for ms in off_grid_ms])
    fifths_mb = [np.median(part) for part in np.array_split(memory_mb, 5)]
    trip_ms = 1e3 * np.median([e.read("joints_received_s") - e.read("sent_s") for e in episodes])
    p99_ms = np.percentile(late_ms, 99)
    print(
        f"{len(late_ms)} ticks in {takes} take(s), {rejected} rejected; round trip {trip_ms:.0f} ms; "
        f"load {os.getloadavg()[1]:.1f} on {os.cpu_count()} cores; "
        f"{'real-time' if priority else 'ordinary'} priority\n"
        f"  lateness: median {np.median(late_ms):.2f}, p99 {p99_ms:.2f}, worst {late_ms.max():.2f} ms "
        f"(only sleeping: p99 {1e3 * np.percentile(sleeper_s, 99):.2f} ms)\n"
        f"  drift over a take: {drift_ms:+.2f} ms\n"
        f"  memory, by fifths of the run: {', '.join(f'{mb:.0f}' for mb in fifths_mb)} MB",
        flush=True,
    )
    return not rejected and p99_ms < 5 and abs(drift_ms) < 1 and fifths_mb[-1] < 1.05 * fifths_mb[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ticks", type=int, default=1000)
    ticks = parser.parse_args().ticks
    results = []
    with serving("sim", "--port", "0", "--fault", "latency=0.04") as port:
        for steps, takes in [(ticks, 1), (39, math.ceil(ticks / 39))]:
            with tempfile.TemporaryDirectory() as folder:
                os.environ["XDG_STATE_HOME"] = folder
                results.append(measure(Path(folder), port, steps, takes))
    sys.exit(0 if all(results) else "A target was missed.")


if __name__ == "__main__":
    main()
