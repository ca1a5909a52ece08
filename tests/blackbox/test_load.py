"""Many senders, many associations, and a department's day."""

import contextlib
import copy
import os
import re
import shutil
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pydicom
from harness import wait_for
from scipy import ndimage
from synthetic import day, stamp
from trials import (
    SOAK,
    SUCCESS,
    Association,
    Encoded,
    Patient,
    encoded,
    expect_all_judged,
    family_of,
    not_under_asan,
    send,
    soak_only,
    wait_for_backlog,
)


def status_of(pid, name):
    return int(re.search(rf"{name}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1])


def cpu_seconds(daemon):
    fields = [Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split() for pid in family_of(daemon)]
    return sum(int(ticks) for row in fields for ticks in row[11:15]) / os.sysconf("SC_CLK_TCK")


def test_twenty_senders_at_once_among_silent_and_slow_ones(serve, mail, running):
    daemon = serve(mail=mail.settings(), dicom={"idle_seconds": 3600})
    patients = [Patient(f"P{number:02}") for number in range(20 if SOAK else 4)]
    fractions = 5
    objects = [
        each
        for patient in patients
        for each in (*patient.planning, *(encoded(patient.dose(failing=n == 2)) for n in range(fractions)))
    ]
    stalled = encoded(Patient("STALLED").dose(failing=True))
    for _ in range(3):
        running.enter_context(socket.create_connection(("127.0.0.1", daemon.port)))
        for share in (0, 0.5):
            association = Association(daemon.port).__enter__()
            running.callback(association.socket.close)
            association.store(stalled, share)
    with ThreadPoolExecutor(20) as pool:
        # Every patient's objects are spread over several senders, and a quarter of the senders are slow.
        answers = list(pool.map(lambda n: send(daemon, objects[n::20], pause_s=0.02 * (n % 4 == 0)), range(20)))
    assert [status for answer in answers for status in answer] == [SUCCESS] * len(objects)
    expect_all_judged(daemon, patients, mail)
    assert daemon.stop() == 0
    assert list(daemon.data.glob("incoming/*")) == []


@not_under_asan
def test_memory_and_descriptors_stay_flat(serve):
    daemon, patient = serve(), Patient("P")
    plan, _, dose = patient.planning
    pid = daemon.process.pid

    def associate(count):
        for number in range(count):
            if number % 10 == 0:
                assert send(daemon, [plan]) == [SUCCESS]
            elif number % 10 == 1:
                with contextlib.suppress(EOFError), Association(daemon.port) as association:
                    association.store(dose, share=0.5)
                    raise EOFError  # The line is dropped in the middle of an object.
            else:
                send(daemon, [])

    def descriptors():
        return len(os.listdir(f"/proc/{pid}/fd"))

    send(daemon, [*patient.planning, encoded(patient.dose(failing=False))])
    daemon.wait_for_verdicts("pass")
    associate(1000 if SOAK else 200)
    time.sleep(1)
    count, (files, threads, kib) = 10_000 if SOAK else 500, (descriptors(), *memory(pid))
    associate(count)
    wait_for(lambda: descriptors() <= files and memory(pid)[0] <= threads, "descriptors and threads to be freed", 20)
    print(f"{count} associations: {files} -> {descriptors()} descriptors, {kib} -> {memory(pid)[1]} KiB")
    assert memory(pid)[1] - kib < 2048
    assert list(daemon.data.glob("incoming/*")) == []
    expect_all_judged(daemon, [patient])


def memory(pid):
    return status_of(pid, "Threads"), status_of(pid, "RssAnon")


def as_patient(number, sent, pixels=b""):
    """The breast case's object with another patient's ID and UIDs, all of unchanged length."""
    data, instance = sent.data, sent.sop_instance
    for old in ("320687012", "1241703565"):
        new = f"9{number:0{len(old) - 1}}"
        data, instance = data.replace(old.encode(), new.encode()), instance.replace(old, new)
    patient_id = b"\x10\x00\x20\x00\x02\x00\x00\x00"
    data = data.replace(patient_id + b"id", patient_id + b"%02d" % number)
    return Encoded(sent.sop_class, instance, data + pixels)


def without_pixels(dose, stored):
    """The encoded dose up to the value of its last attribute, and that value."""
    dose.PixelData = np.rint(stored).astype("<u4").tobytes()
    sent = encoded(dose)
    sent.data = sent.data.removesuffix(dose.PixelData)
    return sent, dose.PixelData


@soak_only
@not_under_asan
def test_a_departments_day_is_judged_within_two_minutes(corpus, serve, mail, running, tmp_path):
    """100 patients take turns, so nothing of one fraction is still at hand for the next."""
    plan, structures, planned = (
        pydicom.dcmread(corpus / f"eclipse_breast_imrt/rt{name}.dcm") for name in ("plan", "struct", "dose")
    )
    stored, chance, sessions = planned.pixel_array.astype(np.float32), np.random.default_rng(4), []
    planning = [(encoded(plan),), (encoded(structures),), without_pixels(planned, stored)]
    for fraction, (scale, shift_voxels) in enumerate([(1, 0.1), (1.01, 0.3), (0.99, -0.3), (1.08, 0.2)], 1):
        dose = copy.deepcopy(planned)
        dose.update({**stamp("Content", day(fraction)), "DoseSummationType": "FRACTION_SESSION"})
        dose.SOPInstanceUID = f"2.25.320687012{fraction}"
        noise = 1 + 0.005 * chance.standard_normal(stored.shape, np.float32)
        sessions.append(without_pixels(dose, ndimage.shift(stored, (0, 0, shift_voxels), order=1) * scale * noise / 7))
    running.callback(shutil.rmtree, tmp_path / "daemon/data")  # It takes 5 GB.
    daemon = serve(mail=mail.settings(batch_minutes=0.2))

    def send_all(objects):
        with Association(daemon.port) as association:
            for each in objects:
                assert association.store(each) == SUCCESS

    send_all(as_patient(number, *each) for number in range(100) for each in planning)
    idle_from = -1
    for _ in range(300):
        if (busy := cpu_seconds(daemon)) - idle_from < 0.1:
            break
        idle_from = busy
        time.sleep(1)
    start = time.monotonic()
    send_all(as_patient(number, *each) for each in sessions for number in range(100))
    received = time.monotonic() - start
    results = wait_for_backlog(daemon, 400)
    seconds = time.monotonic() - start
    print(
        f"400 doses of {stored.shape} voxels: received in {received:.0f} s, judged in {seconds:.0f} s, with "
        f"{cpu_seconds(daemon) - busy:.0f} s of CPU; peak MiB of the daemon and its workers: "
        f"{[status_of(pid, 'VmHWM') >> 10 for pid in family_of(daemon)]}"
    )
    assert len({row["patient_id"] for row in results}) == 100
    assert [row["verdict"] == "fail" for row in results] == [row["fraction"] == 4 for row in results]
    assert {row["verdict"] for row in results} <= {"pass", "warn", "fail"}
    assert (len(results), daemon.held()) == (400, [])
    assert seconds < 120
