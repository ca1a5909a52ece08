"""C-ECHO, C-STORE and the inbox."""

import socket
import stat
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pydicom
import pytest
from harness import text_of, wait_for
from pydicom import uid
from pynetdicom import AE
from synthetic import Course, day, item, pixels, reference_to, save

VERIFICATION = "1.2.840.10008.1.1"


def associate(daemon, calling="TEST", called="EPIDWATCH", classes=(VERIFICATION,), address="127.0.0.1"):
    peer = AE(calling)
    for sop_class in classes:
        peer.add_requested_context(sop_class)
    return peer.associate("127.0.0.1", daemon.port, ae_title=called, bind_address=(address, 0))


def echoes(daemon, **options):
    association = associate(daemon, **options)
    if not association.is_established:
        return False
    status = association.send_c_echo().Status
    association.release()
    return status == 0


def stored_uids(daemon):
    return {pydicom.dcmread(file).SOPInstanceUID for file in daemon.data.glob("objects/*/*.dcm")}


def test_only_listed_peers_are_answered_and_their_titles_give_roles(serve, tmp_path):
    daemon = serve(
        dicom={"peers": [{"address": "127.0.0.1", "ae_title": "TPS"}, {"address": "127.0.0.2"}]},
        sources=[{"called_ae": "LOGS", "role": "delivered", "whole_course": True}],
    )
    assert echoes(daemon, calling="TPS")
    assert echoes(daemon, address="127.0.0.2")
    assert not echoes(daemon, calling="STRANGER")
    assert not echoes(daemon, calling="TPS", address="127.0.0.3")
    assert not echoes(daemon, calling="TPS", called="PACS")
    assert "its AE title is not under dicom.peers" in daemon.log.read_text()

    course = Course()
    scaled = course.delivered(1, scale=course.fractions)
    scaled.DoseSummationType = "PLAN"
    daemon.store(save(tmp_path, course.planning()), "-aet", "TPS")
    daemon.store(save(tmp_path, [scaled]), "-aet", "TPS", "-aec", "LOGS")
    daemon.wait_for_verdicts("pass")


def test_silent_and_broken_clients_hold_up_nobody(serve, running, tmp_path):
    daemon = serve(dicom={"idle_seconds": 3600})
    for greeting in (b"", b"\x01\x00\x00\x00\x01\x00", b"GET / HTTP/1.1\r\n\r\n"):
        running.enter_context(socket.create_connection(("127.0.0.1", daemon.port))).sendall(greeting)
    idle = associate(daemon)
    running.callback(idle.abort)
    course = Course()
    files = save(tmp_path, [*course.planning(), *(course.delivered(n) for n in (1, 2, 3))])
    with ThreadPoolExecutor(len(files)) as pool:
        list(pool.map(lambda file: daemon.store([file]), files))
    daemon.wait_for_verdicts("pass", "pass", "pass")
    assert idle.send_c_echo().Status == 0
    assert daemon.stop() == 0


def test_a_sender_over_the_limit_is_told_to_try_later(serve):
    daemon = serve(dicom={"max_associations": 1})
    first = associate(daemon)
    assert associate(daemon).is_rejected
    first.release()
    wait_for(lambda: echoes(daemon), "a free place")


def test_what_was_acknowledged_survives_a_kill(serve, tmp_path):
    course = Course()
    image = course.new_object(
        uid.RTImageStorage,
        "RTIMAGE",
        day(1),
        ImageType=["DERIVED", "SECONDARY", "DRR"],
        ReferencedRTPlanSequence=[reference_to(course.plan)],
        **pixels(np.ones((4, 4))),
    )
    matrix = item(
        FrameOfReferenceTransformationMatrixType="RIGID", FrameOfReferenceTransformationMatrix=list(np.eye(4).flat)
    )
    frame = item(FrameOfReferenceUID=uid.generate_uid(), MatrixRegistrationSequence=[item(MatrixSequence=[matrix])])
    registration = course.new_object(uid.SpatialRegistrationStorage, "REG", day(1), RegistrationSequence=[frame])
    objects = [*course.planning(), course.ct()[0], image, registration, course.record(3, day(1)), course.delivered(1)]
    assert len({dataset.SOPClassUID for dataset in objects}) == 7

    daemon = serve()
    assert not associate(daemon, classes=[uid.MRImageStorage]).is_established
    daemon.store(save(tmp_path, objects))
    daemon.process.kill()
    daemon.process.wait()
    assert stored_uids(daemon) == {dataset.SOPInstanceUID for dataset in objects}
    daemon = serve(popen={"umask": 0})
    assert daemon.wait_for_verdicts("pass")[0]["fraction"] == 3
    assert [(row["kind"], row["state"]) for row in daemon.held("--all")] == [("RT Image", "not_treatment")]
    assert [path for path in [daemon.data, *daemon.data.rglob("*")] if stat.S_IMODE(path.stat().st_mode) & 0o77] == []


def test_what_cannot_be_stored_is_not_acknowledged(serve, tmp_path):
    daemon = serve()
    files = save(tmp_path, [Course().plan])
    (daemon.data / "incoming").rmdir()
    assert "Refused: OutOfResources" in daemon.store(files, "-v", check=False).stderr
    (daemon.data / "incoming").mkdir()
    daemon.store(files)
    assert len(stored_uids(daemon)) == 1


def test_the_inbox(serve, mail, tmp_path):
    daemon = serve(inbox={"settle_seconds": 0.1}, mail=mail.settings())
    course = Course()
    labelled_plan = course.delivered(1)
    labelled_plan.DoseSummationType = "PLAN"
    slow, stalled, outside = save(tmp_path, [course.delivered(2), course.delivered(3), course.delivered(4)])
    (daemon.inbox / "link.dcm").symlink_to(outside)
    (daemon.inbox / "Phantom.txt").write_text("not DICOM")
    (daemon.inbox / ".hidden").write_text("a sender's temporary file")
    (daemon.inbox / "stalled.dcm").write_bytes(stalled.read_bytes()[:5000])
    with (daemon.inbox / "slow.dcm").open("wb", buffering=0) as unfinished:
        unfinished.write(slow.read_bytes()[:5000])
        save(daemon.inbox / "Phantom/planned", course.planning())
        save(daemon.inbox / "delivered/Phantom/week 1", [labelled_plan])
        daemon.wait_for_verdicts("pass")
        wait_for(lambda: len(daemon.held()) == 2, "two refusals")
        time.sleep(0.3)
        assert {row["original_name"] for row in daemon.held()} == {"Phantom.txt", "stalled.dcm"}
        unfinished.write(slow.read_bytes()[5000:])
    with (daemon.inbox / "stalled.dcm").open("ab") as resumed:
        resumed.write(stalled.read_bytes()[5000:])

    daemon.wait_for_verdicts("pass", "pass", "pass")
    (refused,) = daemon.held()
    assert "DICOM" in refused["cause"]
    assert Path(refused["file"]).read_text() == "not DICOM"
    wait_for(lambda: [file.name for file in daemon.inbox.rglob("*.dcm")] == ["link.dcm"], "an emptied inbox")
    assert outside.exists()
    wait_for(lambda: any("HELD" in subject for subject in mail.subjects()), "a mail on the refusal")
    texts = "".join(map(text_of, mail.messages))
    assert texts.count("links are not followed") == 1
    assert "Phantom" not in texts + daemon.log.read_text()


@pytest.mark.parametrize("options", [{}, {"mu": {2: 30}}, {"mu": {2: 30}, "resumed": True}])
def test_the_test_records_conform_to_the_standard(tmp_path, options):
    (file,) = save(tmp_path, [Course().record(1, day(1), **options)])
    report = subprocess.run(["dciodvfy", file], capture_output=True, text=True).stderr
    assert "RTBeamsTreatmentRecord" in report
    assert "Error" not in report
