"""Makes a small synthetic department's backup, for tests/stored. Every later version must open it unchanged."""

import argparse
import json
import os
import shutil
import tarfile
import tempfile
import time
from pathlib import Path

from browsing import Client
from harness import Daemon, wait_for
from synthetic import Course, day, save
from synthetic_images import MODEL, Imager


def fill(daemon: Daemon, scratch: Path) -> dict[str, object]:
    """Returns what a later version must still say of the data."""
    doses, images, checks = Course("DOSES"), Course("IMAGES", machine="SYNTHETIC"), Course("QA")
    checks.plan.PlanIntent = "MACHINE_QA"
    stray, imager = doses.delivered(3), Imager(daemon.program)
    stray.PatientID = "TYPO"
    objects = [*doses.planning(), doses.delivered(1), doses.record(1, day(1)), doses.delivered(2, 1.1), stray]
    objects += [*imager.planning(images), *imager.images(images, 1, day(1)), checks.plan, checks.record(1, day(1))]
    daemon.store(save(scratch / "sent", objects))
    failed = daemon.wait_for_verdicts("pass", "fail", "pass")[1]
    password, client = daemon.add_user("physicist", "physicist"), Client(daemon.url)
    client.log_in("physicist", password)
    client.sign_off(failed, "Linac output", "Simulated")
    wait_for(lambda: any(daemon.data.glob("views/*/*")) and any(daemon.data.glob("objects/*/*.zst")), "the files")
    return {"password": password, "results": daemon.results("--history"), "held": daemon.held("--all")}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("archive", type=Path, help="such as tests/stored/0.1.0.tar.xz")
    arguments = parser.parse_args()
    os.environ["TZ"] = "UTC"
    time.tzset()
    with tempfile.TemporaryDirectory() as folder:
        scratch, kept = Path(folder), Path(folder) / "kept"
        kept.mkdir()
        config = {"models": [str(shutil.copy(MODEL, kept / "model.yaml"))], "storage": {"compress_after_days": 0}}
        daemon = Daemon(arguments.program.resolve(), scratch, config)
        try:
            (kept / "expected.json").write_text(json.dumps(fill(daemon, scratch), indent=1))
        finally:
            daemon.stop()
        daemon.command("backup", str(kept / "backup"))
        with tarfile.open(arguments.archive, "w:xz") as archive:
            archive.add(kept, ".")


if __name__ == "__main__":
    main()
