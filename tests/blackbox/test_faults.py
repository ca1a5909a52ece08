"""Kills, a failing disk, and a mail server or an inbox that goes away."""

import asyncio
import collections
import contextlib
import itertools
import os
import random
import re
import shutil
import sqlite3
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from harness import Daemon, MailCatcher, text_of, wait_for
from synthetic import save
from trials import (
    OUT_OF_RESOURCES,
    SOAK,
    SUCCESS,
    Association,
    Counter,
    Patient,
    encoded,
    expect_all_judged,
    not_under_asan,
    send,
    wrapped,
)


def expect_sound_index(daemon):
    with contextlib.closing(sqlite3.connect(daemon.data / "epidwatch.db")) as index:
        assert index.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert index.execute("PRAGMA foreign_key_check").fetchall() == []


def test_kills_at_random_moments_lose_nothing(serve, mail, tmp_path):
    """An object is sent until it is acknowledged, and never after, so a lost one is a missing verdict."""
    kills, chance = (200 if SOAK else 9), random.Random(6)
    # Patients take turns, since one whose data keep coming is not judged yet.
    patients = [Patient(f"P{number:02}") for number in range(24 if SOAK else 9)]
    owed, cut_short = [collections.deque(), collections.deque()], 0

    def send_owed(port, queue, delay_s):
        time.sleep(delay_s)
        began = False
        with contextlib.suppress(OSError), Association(port, pause_s=0.001) as association:
            began = True
            while queue:
                assert association.store(queue[0]) == SUCCESS
                queue.popleft()
        return began and bool(queue)

    def progress(daemon, stage):
        return len(mail.messages) if stage == "mail" else len(re.findall(": (pass|fail)", daemon.log.read_text()))

    for kill, stage in zip(range(kills), itertools.cycle(["intake", "verdict", "intake", "mail"])):
        turn = [patients[(3 * kill + n) % len(patients)] for n in range(3)]
        for queue, patient in zip([*owed, owed[0]], turn, strict=True):
            queue.extend([] if patient.expected else patient.planning)
        *sent, dropped = (patient.dose(failing=chance.random() < 0.3) for patient in turn)
        for queue, dose in zip(owed, sent, strict=True):
            queue.append(encoded(dose))
        (file,) = save(tmp_path / "made", [dropped])
        daemon = serve(mail=mail.settings(), inbox={"settle_seconds": 0.1})
        file.rename(daemon.inbox / file.name)
        with ThreadPoolExecutor(len(owed)) as pool:
            senders = [pool.submit(send_owed, daemon.port, queue, chance.uniform(0, 0.08)) for queue in owed]
            before, deadline = progress(daemon, stage), time.monotonic() + 2.5
            while stage != "intake" and progress(daemon, stage) == before and time.monotonic() < deadline:
                time.sleep(0.005)
            time.sleep(chance.uniform(0, 0.005 if stage == "mail" else 0.15))
            assert daemon.process.poll() is None
            daemon.process.kill()
            daemon.process.wait()
        cut_short += sum(sender.result() for sender in senders)

    daemon = serve(mail=mail.settings(), inbox={"settle_seconds": 0.1})
    judged, mailed = sum(row["verdict"] != "waiting" for row in daemon.results()), len(mail.messages)
    assert {status for queue in owed for status in send(daemon, queue)} <= {SUCCESS}
    expect_all_judged(daemon, patients, mail)
    expect_sound_index(daemon)
    letters = [message["Message-ID"] for message in mail.messages if "FAIL" in message["Subject"]]
    assert len(set(letters)) == [row["verdict"] for row in daemon.results()].count("fail")
    assert not SOAK or min(cut_short, judged, mailed) > 20, "the kills did not reach every stage"
    print(
        f"{kills} kills cut {cut_short} transfers short; {judged} of {3 * kills} fractions were judged and {mailed} "
        f"mails sent between kills; {len(letters)} mails on {len(set(letters))} failures"
    )


@not_under_asan
def test_an_object_is_on_disk_before_it_is_acknowledged(epidwatch, tmp_path):
    """A kill leaves the page cache whole, and a power cut does not."""
    if not shutil.which("strace"):
        pytest.skip("strace is not installed")
    trace, patient = tmp_path / "trace", Patient("P")
    calls = "write,writev,sendto,sendmsg,pwrite64,fsync,fdatasync,rename,renameat,renameat2"
    tracer = ["strace", "-D", "-f", "-ff", "-y", "-s1", f"-etrace={calls}", "-o", trace]
    daemon = Daemon(wrapped(tmp_path, *tracer, epidwatch.path), tmp_path / "daemon")
    objects = [*patient.planning, *(encoded(patient.dose(failing=False)) for _ in range(5))]
    try:
        assert set(send(daemon, objects)) == {SUCCESS}
    finally:
        daemon.stop()
    letters = {
        "w": r"write\w*\(\d+<.*/incoming/",
        "S": r"f\w*sync\(\d+<.*/incoming/.* = 0",
        "R": r"rename.*/objects/.* = 0",
        "F": r"fsync\(\d+<.*/objects/\w\w>\) += 0",
        "j": r"pwrite64\(\d+<.*db-wal>",
        "J": r"f\w*sync\(\d+<.*db-wal>\) += 0",
        "A": r'(write|send)\w*\(\d+<socket.*"\\4"',
    }
    threads = [
        "".join(
            name for line in file.read_text().splitlines() for name, call in letters.items() if re.match(call, line)
        )
        for file in tmp_path.glob("trace.*")
    ]
    (receiver,) = [steps for steps in threads if "R" in steps]
    assert re.fullmatch(rf"(w+SRF(j+J)+A+){{{len(objects)}}}", receiver), receiver


@not_under_asan
def test_each_write_sync_and_rename_fails_in_turn(epidwatch, faults, start_mail, tmp_path):
    """From a failing fraction's arrival to its mail. Daemons share the turns, as each fault is followed by a pause."""
    daemons = 12 if SOAK else 4

    def take_turns(first, mail):
        folder, patient, injected = tmp_path / str(first), Patient("P"), collections.Counter()
        counter = Counter(tmp_path / f"counter-{first}")
        popen = faults(COUNTER=counter.file, FOLDER=folder / "data")
        daemon = Daemon(epidwatch.path, folder, {"mail": mail.settings(), "machines": {"drift_percent": 20}}, **popen)

        def is_quiet():
            before = counter.get()
            time.sleep(0.5)
            return counter.get() == before

        def wait_for_the_last_write():
            wait_for(lambda: len({each["Message-ID"] for each in mail.messages}) >= len(patient.expected), "the mail")
            wait_for(is_quiet, "the writing to end")

        try:
            assert set(send(daemon, [*patient.planning, encoded(patient.dose(failing=True))])) == {SUCCESS}
            wait_for_the_last_write()
            turns = (
                range(first, 600, daemons)
                if SOAK
                else [random.Random(first).randrange(5, 120) if first == 1 else first]
            )
            for turn in turns:
                dose = encoded(patient.dose(failing=True))
                counter.set(turn)
                (status,) = send(daemon, [dose])
                if status != SUCCESS:
                    assert (status, counter.get() <= 0) == (OUT_OF_RESOURCES, True)
                    assert send(daemon, [dose]) == [SUCCESS]
                    injected["refused"] += 1
                wait_for_the_last_write()
                if counter.get() > 0:
                    break
                injected["turns"] += 1
            else:
                assert not SOAK, "the turns did not reach the last write"
            counter.set(0)
            expect_all_judged(daemon, [patient], mail)
            expect_sound_index(daemon)
            assert list(daemon.data.glob("incoming/*")) == []
        finally:
            assert daemon.stop() == 0
        return injected + collections.Counter(re.findall(r"injected: (\w+ /[\w.-]+)", daemon.log.read_text()))

    with ThreadPoolExecutor(daemons) as pool:
        counts = pool.map(take_turns, range(1, daemons + 1), [start_mail() for _ in range(daemons)])
        injected = sum(counts, collections.Counter())
    print(dict(injected))
    assert injected["refused"] > 0
    if SOAK:
        assert injected.keys() >= {"write /incoming", "sync /incoming", "rename /objects", "sync /objects"}
        assert injected.keys() >= {"write /epidwatch.db-wal", "sync /epidwatch.db-wal"}


def test_a_full_disk_refuses_senders_until_there_is_room(epidwatch, mail, running, tmp_path):
    data = tmp_path / "daemon/data"
    data.mkdir(parents=True)
    mount = 'mount -t tmpfs -o size=32m,mode=700 small "$0" && echo && read -r _'
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    owner = running.enter_context(subprocess.Popen(["unshare", "-rm", "sh", "-c", mount, data], **pipes))
    if not owner.stdout.readline():
        pytest.skip("a file system cannot be mounted in a user namespace here")
    program = wrapped(tmp_path, "nsenter", "-U", "-m", "--preserve-credentials", "-t", owner.pid, epidwatch.path)
    daemon, patient = Daemon(program, data.parent, {"mail": mail.settings()}), Patient("P")
    running.callback(daemon.stop)
    assert set(send(daemon, [*patient.planning, encoded(patient.dose(failing=True))])) == {SUCCESS}

    filler = Path(f"/proc/{owner.pid}/root{data}/filler")
    with pytest.raises(OSError, match="No space"):
        filler.write_bytes(bytes(32 << 20))
    doses = [encoded(patient.dose(failing=True)) for _ in range(3)]
    assert send(daemon, doses[:1]) == [OUT_OF_RESOURCES]
    # Room for an object, and perhaps not for its row in the index.
    os.truncate(filler, filler.stat().st_size - len(doses[0].data) - 8192)
    statuses = send(daemon, doses)
    assert set(statuses) <= {SUCCESS, OUT_OF_RESOURCES}
    assert statuses[-1] == OUT_OF_RESOURCES
    time.sleep(3)  # The first fraction falls due while the disk is full.
    assert "No space left" in daemon.log.read_text()
    filler.unlink()
    refused = [dose for dose, status in zip(doses, statuses, strict=True) if status != SUCCESS]
    assert set(send(daemon, refused)) == {SUCCESS}
    expect_all_judged(daemon, [patient], mail)


class DifficultServer(MailCatcher):
    """Defers the first mail, drops the line on the second, and leaves the third waiting until it is let go."""

    attempts, let_go = 0, False

    async def handle_DATA(self, server, session, envelope):
        self.attempts += 1
        if self.attempts == 1:
            return "451 Try later"
        if self.attempts == 2:
            server.transport.abort()
            return "451 Gone"
        for _ in range(1000):
            if not self.let_go:
                await asyncio.sleep(0.1)
        return await super().handle_DATA(server, session, envelope)


def test_a_refusing_or_slow_mail_server_holds_up_no_verdict(serve, running):
    mail, patient = DifficultServer(), Patient("P")
    running.callback(mail.stop)
    daemon = serve(mail=mail.settings(retry_seconds=0.1))
    send(daemon, [*patient.planning, encoded(patient.dose(failing=True))])
    wait_for(lambda: mail.attempts >= 3, "a third attempt")
    send(daemon, [encoded(patient.dose(failing=True))])
    daemon.wait_for_verdicts("fail", "fail")
    assert mail.messages == []
    mail.let_go = True
    expect_all_judged(daemon, [patient], mail)


@pytest.mark.parametrize("configured", [True, False])
def test_an_inbox_that_vanishes_is_used_again_once_it_is_back(serve, mail, tmp_path, configured):
    inbox, patient = tmp_path / ("share" if configured else "daemon/data/inbox"), Patient("P")
    if configured:
        inbox.mkdir()
    daemon = serve(mail=mail.settings(), inbox={"settle_seconds": 0.1, **({"path": str(inbox)} if configured else {})})
    inbox.rename(tmp_path / "gone")
    assert set(send(daemon, patient.planning)) == {SUCCESS}
    if configured:
        assert "The inbox cannot be listed" in text_of(mail.wait_for(1)[0])
        assert not inbox.exists(), "a folder made under a lost mount would hide the fault"
    else:
        wait_for((inbox / "delivered").is_dir, "the daemon to make its inbox again")
    save(inbox, [patient.dose(failing=True)])
    expect_all_judged(daemon, [patient], mail)


def test_a_second_daemon_leaves_a_transfer_to_the_first_alone(epidwatch, serve):
    daemon, patient = serve(), Patient("P")
    send(daemon, patient.planning)
    with ThreadPoolExecutor() as pool:
        slow = pool.submit(send, daemon, [encoded(patient.dose(failing=False))], pause_s=0.1)
        wait_for(lambda: slow.done() or any(daemon.data.glob("incoming/*")), "the transfer to begin")
        assert "already serving" in epidwatch.refusal("serve", "--data", daemon.data, "--dicom-port", 0)
    assert slow.result() == [SUCCESS]
    expect_all_judged(daemon, [patient])
