"""Times storescu sending a 200-slice CT to epidwatch and to Debian's Orthanc, both syncing each object to disk.

Orthanc cannot bind its DICOM port to one address, so everything runs in a network namespace that has only loopback.
"""

import argparse
import contextlib
import json
import os
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path

import numpy as np
from harness import Daemon, free_port, wait_for
from synthetic import Course, item, pixels, save

SLICES, SIDE = 200, 512
# Without this, DCMTK leaves Nagle's algorithm on, and each object waits about 40 ms for a delayed acknowledgement.
NO_DELAY = {"TCP_NODELAY": "1"}
Receiver = Callable[[Path], AbstractContextManager[int]]


def write_ct(folder: Path) -> list[Path]:
    course, random = Course(), np.random.default_rng(1)
    y, x = np.ogrid[-1 : 1 : SIDE * 1j, -1 : 1 : SIDE * 1j]
    body = np.where(np.hypot(x / 0.7, y / 0.5) < 1, 30, -1000)
    slices = [dataset for _ in range(SLICES // 20) for dataset in course.ct()[:20]]
    for number, dataset in enumerate(slices):
        dataset.update(item(**pixels(body + random.normal(0, 12, body.shape), signed=True)))
        dataset.ImagePositionPatient, dataset.PixelSpacing = [-255.5, -255.5, 2 * number], [1, 1]
    return save(folder, slices)


@contextlib.contextmanager
def epidwatch(program: Path, folder: Path) -> Iterator[int]:
    daemon = Daemon(program, folder)
    try:
        yield daemon.port
    finally:
        daemon.stop()


def listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextlib.contextmanager
def orthanc(environment: dict[str, str], folder: Path) -> Iterator[int]:
    port, settings = free_port(), folder / "orthanc.json"
    places = dict.fromkeys(("StorageDirectory", "IndexDirectory"), str(folder / "data"))
    settings.write_text(json.dumps({**places, "DicomPort": port, "HttpServerEnabled": False, "SyncStorageArea": True}))
    with subprocess.Popen(
        ["/usr/sbin/Orthanc", settings], stderr=subprocess.DEVNULL, env={**os.environ, **environment}
    ) as server:
        try:
            wait_for(lambda: listens(port), "Orthanc to start")
            yield port
        finally:
            server.terminate()


def seconds_to_send(files: list[Path], receiver: Receiver, folder: Path) -> float:
    """The store is left behind, since its removal would keep the disk busy during the next run."""
    with receiver(Path(tempfile.mkdtemp(dir=folder))) as port:
        os.sync()
        command: list[str | Path] = ["storescu", "-R", "-aec", "EPIDWATCH", "127.0.0.1", str(port), *files]
        start = time.perf_counter()
        subprocess.run(command, check=True, env={**os.environ, **NO_DELAY})
        return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", nargs="?", type=Path, default="build/epidwatch")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--folder", type=Path, help="on the disk to be measured; the temporary folder by default")
    options = parser.parse_args()
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        os.execvp("unshare", ["unshare", "--map-root-user", "--net", sys.executable, *sys.argv])
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)

    receivers: dict[str, Receiver] = {
        "epidwatch": partial(epidwatch, options.program),
        "Orthanc, TCP_NODELAY=1": partial(orthanc, NO_DELAY),
        "Orthanc as packaged": partial(orthanc, {}),
    }
    times: dict[str, list[float]] = {name: [] for name in receivers}
    with tempfile.TemporaryDirectory(dir=options.folder) as folder:
        files = write_ct(Path(folder) / "ct")
        for _ in range(options.runs):
            for name, receiver in receivers.items():
                times[name].append(seconds_to_send(files, receiver, Path(folder)))
    print(f"{'receiver':24}{'median s':>10}{'least s':>10}{'slices/s':>10}{'time ratio':>12}")
    for name, seconds in times.items():
        median = statistics.median(seconds)
        ratio = median / statistics.median(times["epidwatch"])
        print(f"{name:24}{median:10.2f}{min(seconds):10.2f}{SLICES / median:10.0f}{ratio:12.1f}")


if __name__ == "__main__":
    main()
