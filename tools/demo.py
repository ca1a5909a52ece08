"""Sends a synthetic course to the real daemon by C-STORE, and shows its verdicts and an alert mail."""

import argparse
import contextlib
import tempfile
import textwrap
from pathlib import Path

from harness import Daemon, MailCatcher, text_of, wait_for
from pydicom import Dataset
from synthetic import Course, beam_gy, day, fraction_gy, save


def from_doses() -> list[tuple[str, list[Dataset]]]:
    course = Course("DEMO-001", "Pelvis", fractions=20)
    stray = course.delivered(7)
    stray.PatientID = "DEMO-999"
    half_of_beam_2 = course.dose(fraction_gy() - beam_gy(2) / 2, "FRACTION_SESSION", day(5))
    return [
        ("DEMO-001: plan, structures and planned dose", course.planning()),
        ("  fraction 1: as planned", [course.delivered(1), course.record(1, day(1))]),
        ("  fraction 2: 1 mm off and 1% hot", [course.delivered(2, 1.01, (1, 0, 0)), course.record(2, day(2))]),
        ("  fraction 3: output 3.5% high", [course.delivered(3, 1.035), course.record(3, day(3))]),
        ("  fraction 4: patient 10 mm off", [course.delivered(4, 1, (0, 10, 0)), course.record(4, day(4))]),
        (
            "  fraction 5: beam 2 stopped half-way",
            [half_of_beam_2, course.record(5, day(5), {1: 60, 2: 30, 3: 60, 4: 60})],
        ),
        ("  fraction 6: as planned, with no treatment record", [course.delivered(6)]),
        ("  and a dose with another patient's ID", [stray]),
    ]


def heading(text: str) -> None:
    print(f"\n== {text}\n", flush=True)


def show(program: Path, folder: Path) -> None:
    with contextlib.ExitStack() as running:
        mail = MailCatcher()
        running.callback(mail.stop)
        daemon = Daemon(program, folder, {"mail": mail.settings()})
        running.callback(daemon.stop)

        heading(f"Sending synthetic data by C-STORE to EPIDWATCH at 127.0.0.1:{daemon.port}")
        deliveries = from_doses()
        for description, objects in deliveries:
            print(description, flush=True)
            daemon.store(save(folder / "sent", objects))
        results = daemon.wait_for_results(sum("  fraction" in description for description, _ in deliveries))
        held = wait_for(daemon.held, "the held dose")
        mail.wait_for(sum(len(row["alerted"]) for row in results) + len(held))

        heading("epidwatch results")
        print(daemon.command("results"), end="")
        heading("epidwatch held")
        print(daemon.command("held"), end="")
        heading("The mail server received")
        print("\n".join(mail.subjects()))
        heading("One of those mails")
        message = next(message for message in mail.messages if "FAIL" in message["Subject"])
        print(
            textwrap.indent(
                f"To: {message['To']}\nSubject: {message['Subject']}\n\n{text_of(message)}", "  | ", lambda _: True
            )
        )


def main() -> None:
    parser = argparse.ArgumentParser(prog="./run demo", description=__doc__)
    parser.add_argument("program", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="work in this new folder, and leave it there")
    arguments = parser.parse_args()
    if arguments.keep and arguments.keep.exists():
        parser.error(f"{arguments.keep} exists already")
    with tempfile.TemporaryDirectory(prefix="epidwatch-demo-") as scratch:
        show(arguments.program.resolve(), arguments.keep or Path(scratch))


if __name__ == "__main__":
    main()
