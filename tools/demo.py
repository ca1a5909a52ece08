"""Sends a synthetic department's data to the real daemon by C-STORE, and shows its verdicts, mails and pages."""

import argparse
import contextlib
import sys
import tempfile
import textwrap
import time
from pathlib import Path

from browsing import Client
from department import deliveries
from harness import Daemon, MailCatcher, text_of, wait_for
from synthetic import save
from synthetic_images import MODEL


def heading(text: str) -> None:
    print(f"\n== {text}\n", flush=True)


def send_all(daemon: Daemon, folder: Path) -> int:
    """Returns the number of fractions sent."""
    fractions = set()
    for description, objects in deliveries(daemon.program):
        print(description, flush=True)
        daemon.store(save(folder, objects))
        fractions |= {
            (each.PatientID, each.InstanceCreationDate) for each in objects if each.Modality in ("RTRECORD", "RTIMAGE")
        }
    return len(fractions)


def show(daemon: Daemon, mail: MailCatcher, folder: Path) -> None:
    heading(f"Sending synthetic data by C-STORE to EPIDWATCH at 127.0.0.1:{daemon.port}")
    results = daemon.wait_for_results(send_all(daemon, folder / "sent"))
    flagged = [row for row in results if row["alerted"]]
    awaited = [
        "HELD",
        "DRIFT",
        *(f"{row['patient_id']}, plan {row['plan_label']}, fraction {row['fraction']}" for row in flagged),
    ]
    wait_for(lambda: all(any(words in subject for subject in mail.subjects()) for words in awaited), "the mails")

    heading(f"{len(results)} fractions were judged, and {len(results) - len(flagged)} pass. Two of the patients:")
    for patient in ("DEMO-001", "DEMO-009"):
        print(daemon.command("results", "--patient", patient).split("\nHeld")[0])
    heading("The mail server received")
    print("\n".join(mail.subjects()))
    heading("One of those mails")
    message = next(message for message in mail.messages if "FAIL: patient DEMO-001" in message["Subject"])
    print(
        textwrap.indent(
            f"To: {message['To']}\nSubject: {message['Subject']}\n\n{text_of(message)}", "  | ", lambda _: True
        )
    )

    password = daemon.add_user("demo", "physicist")
    physicist = Client(daemon.url)
    physicist.log_in("demo", password)
    interrupted = next(row for row in flagged if row["patient_id"] == "DEMO-002")
    physicist.sign_off(
        interrupted, "Interrupted delivery", "The linac stopped during beam 2. This is demonstration data."
    )
    heading("The pages")
    print(f"Address:  {daemon.url}\nName:     demo\nPassword: {password}\n", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="./run demo", description=__doc__)
    parser.add_argument("program", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="work in this new folder, and leave it there")
    parser.add_argument(
        "--minutes",
        type=float,
        default=480 if sys.stdin.isatty() else 0,
        help="how long the pages stay up: 480 in a terminal, and otherwise 0",
    )
    arguments = parser.parse_args()
    if arguments.keep and arguments.keep.exists():
        parser.error(f"{arguments.keep} exists already")
    with contextlib.suppress(KeyboardInterrupt), contextlib.ExitStack() as running:
        folder = arguments.keep or Path(running.enter_context(tempfile.TemporaryDirectory(prefix="epidwatch-demo-")))
        mail = MailCatcher()
        running.callback(mail.stop)
        daemon = Daemon(arguments.program.resolve(), folder, {"mail": mail.settings(), "models": [str(MODEL)]})
        running.callback(daemon.stop)
        show(daemon, mail, folder)
        print(
            "Press Ctrl-C to stop."
            if arguments.minutes
            else "This is no terminal, so the demo ends here. --minutes 30 keeps the pages up.",
            flush=True,
        )
        time.sleep(60 * arguments.minutes)


if __name__ == "__main__":
    main()
