"""Backup, restore and check; compression and retention; erasure."""

import contextlib
import hashlib
import json
import re
import sqlite3
import subprocess
import urllib.error
import urllib.parse
from concurrent.futures import ThreadPoolExecutor

import pydicom
import pytest
from harness import Daemon, wait_for
from synthetic import Course, day, save
from test_operations import logged_in
from trials import Patient, encoded, send


def sql(data, statement):
    with contextlib.closing(sqlite3.connect(data / "epidwatch.db", timeout=30)) as index, index:
        return index.execute(statement).fetchall()


def stored(data, ending=""):
    return sorted(data.glob(f"objects/*/[0-9a-f]*{ending}"))


def sign_off(daemon, browser, row):
    page = f"{daemon.url}/fraction/{row['id']}"
    form = dict(re.findall(r'name="(token|version)" value="(\w+)"', browser.open(page).read().decode()))
    form |= {"cause": "Anatomy", "decision": "Continue treatment", "comment": f"Seen for {row['patient_id']}"}
    browser.open(page + "/sign-off", urllib.parse.urlencode(form).encode())


def test_a_backup_made_under_load_restores_to_a_working_daemon(epidwatch, serve, running, tmp_path):
    patient, daemon, backup = Patient("P"), serve(), tmp_path / "backup"
    password = daemon.add_user("ada", "physicist")
    send(daemon, [*patient.planning, encoded(patient.dose(failing=True))])
    sign_off(daemon, logged_in(daemon, password), daemon.wait_for_verdicts("fail")[0])
    ((job,),) = sql(daemon.data, "SELECT key FROM jobs")
    view = f"views/{job[:2]}/{job}.view"
    for file in (view, "cache/made"):
        (daemon.data / file).parent.mkdir(parents=True, exist_ok=True)
        (daemon.data / file).write_text("voxels")
    with ThreadPoolExecutor() as pool:
        pool.submit(send, daemon, [encoded(patient.dose(failing=False)) for _ in range(4)], pause_s=0.005)
        epidwatch.run("backup", "--data", daemon.data, backup)
    assert epidwatch.json("check", "--data", backup)["faults"] == []
    daemon.wait_for_results(5)
    epidwatch.run("backup", "--data", daemon.data, backup)
    assert epidwatch.json("backup", "--data", daemon.data, backup) == {"objects": 8, "copied": 0, "faults": []}

    epidwatch.run("restore", "--data", tmp_path / "new/data", backup)
    restored = Daemon(epidwatch.path, tmp_path / "new")
    running.callback(restored.stop)
    assert restored.results("--history") == daemon.results("--history")
    assert (restored.data / view).read_text() == "voxels"
    assert not (restored.data / "cache/made").exists()
    page = logged_in(restored, password).open(f"{restored.url}/fraction/{restored.results()[0]['id']}")
    assert b"Seen for P" in page.read()
    send(restored, [encoded(patient.dose(failing=True))])
    restored.wait_for_verdicts("fail", *["pass"] * 4, "fail")

    assert "already holds data" in epidwatch.refusal("restore", "--data", daemon.data, backup)
    assert "holds other files" in epidwatch.refusal("backup", "--data", daemon.data, restored.data)
    assert "within the data folder" in epidwatch.refusal("backup", "--data", daemon.data, daemon.inbox / "copy")
    assert "is a backup" in epidwatch.refusal("serve", "--data", backup)
    Daemon(epidwatch.path, tmp_path / "empty").stop()
    assert "another data folder" in epidwatch.refusal("backup", "--data", tmp_path / "empty/data", backup)


def test_check_finds_damage_and_a_backup_keeps_its_sound_copy(epidwatch, serve, tmp_path):
    daemon, backup = serve(), tmp_path / "backup"
    send(daemon, Patient("P").planning)
    daemon.stop()
    epidwatch.run("backup", "--data", daemon.data, backup)
    changed, lost, _ = stored(daemon.data)
    changed.write_bytes(changed.read_bytes()[:-1] + b"\x55")
    lost.unlink()
    for command in (["check"], ["backup", tmp_path / "second"]):
        faults = epidwatch.json(*command, "--data", daemon.data, status=1)["faults"]
        assert [(daemon.data / fault["file"], fault["cause"][6:13]) for fault in faults] == [
            (changed, "damaged"),
            (lost, "missing"),
        ]
    epidwatch.run("backup", "--data", daemon.data, backup, status=1)
    assert epidwatch.json("check", "--data", backup) == {"objects": 3, "copied": 0, "faults": []}
    with (backup / "epidwatch.db").open("r+b") as index:
        index.seek(4096)
        index.write(b"\xff" * 4096)
    assert epidwatch.json("check", "--data", backup, status=1)["faults"][0]["file"] == "epidwatch.db"


def test_compressed_objects_serve_verdicts_pages_and_backups(epidwatch, serve, tmp_path):
    course, daemon = Course(), serve(storage={"compress_after_days": 0})
    refused = course.delivered(3)
    del refused.PixelData
    daemon.store(save(tmp_path, [*course.planning(), course.delivered(1), refused]))
    (row,) = daemon.wait_for_verdicts("pass")
    wait_for(lambda: len(stored(daemon.data, ".dcm")) == 1, "compression")
    assert pydicom.dcmread(daemon.held()[0]["file"]).SOPInstanceUID == refused.SOPInstanceUID
    assert len(stored(daemon.data, ".zst")) == 4
    for file in stored(daemon.data, ".zst"):
        plain = subprocess.check_output(["zstd", "-dc", file])
        assert file.name.startswith(hashlib.sha256(plain).hexdigest())
        assert file.stat().st_size < len(plain)
    browser = logged_in(daemon, daemon.add_user("ada", "physicist"))
    assert browser.open(f"{daemon.url}/fraction/{row['id']}/report.pdf").read().startswith(b"%PDF")
    daemon.store(save(tmp_path, [course.delivered(2, 1.1)]))
    daemon.wait_for_verdicts("pass", "fail")
    assert list(daemon.data.glob("cache/*.dcm")) == []
    epidwatch.run("backup", "--data", daemon.data, tmp_path / "backup")
    assert epidwatch.json("check", "--data", tmp_path / "backup")["objects"] == 6

    cut = stored(tmp_path / "backup", ".zst")[0]
    cut.write_bytes(cut.read_bytes()[:-20])
    assert "damaged" in epidwatch.run("check", "--data", tmp_path / "backup", status=1).stderr


def test_retention_removes_files_and_leaves_verdicts_final(epidwatch, serve, tmp_path):
    old, unsigned, daemon = Course("A"), Course("B"), serve()
    password, planning = daemon.add_user("ada", "physicist"), save(tmp_path, old.planning())
    daemon.store(planning + save(tmp_path, [old.delivered(1), old.delivered(2, 1.1)]))
    daemon.store(save(tmp_path, [*unsigned.planning(), unsigned.delivered(1, 1.1)]))
    rows = daemon.wait_for_verdicts("pass", "fail", "fail")
    sign_off(daemon, logged_in(daemon, password), rows[1])
    daemon.stop()
    sql(daemon.data, "UPDATE objects SET received = received - 40 * 86400000")
    history = daemon.results("--history")

    daemon = serve(
        storage={"compress_after_days": 0, "keep_files_days": 30}, protocols=[{"name": "tight", "gamma": {"dta_mm": 1}}]
    )
    wait_for(lambda: len(stored(daemon.data)) == len(stored(daemon.data, ".zst")) == 4, "A's files to go")
    assert daemon.results("--history") == history
    assert epidwatch.json("check", "--data", daemon.data)["objects"] == 4
    browser = logged_in(daemon, password)
    assert b"Seen for A" in browser.open(f"{daemon.url}/fraction/{rows[1]['id']}").read()
    with pytest.raises(urllib.error.HTTPError) as refusal:
        browser.open(f"{daemon.url}/fraction/{rows[1]['id']}/dose.view")
    assert b"keep_files_days" in refusal.value.read()

    daemon.store(save(tmp_path, [old.record(1, day(1)), old.delivered(3)]))
    late = daemon.wait_for_verdicts("pass", "fail", "unverifiable", "fail")[2]
    assert "send the patient's data again" in late["reasons"][0]
    assert "keeps its verdict" in daemon.held()[0]["cause"]
    daemon.store(planning)
    daemon.wait_for_verdicts("pass", "fail", "pass", "fail")
    assert [row for row in daemon.results("--history") if row["id"] != late["id"]] == history


def test_erasure_leaves_no_trace_and_spares_a_linked_patient(epidwatch, serve, mail, tmp_path):
    gone = Course("GONE-4711", label="GoneLabel", patient_name="Gonename^Greta")
    kept, daemon, backup = (
        Course("KEPT"),
        serve(mail=mail.settings(batch_minutes=0), wait_minutes=0.01),
        tmp_path / "backup",
    )
    nameless, mislinked = gone.delivered(2), kept.delivered(2)
    nameless.PatientID = nameless.PatientName = ""
    mislinked.ReferencedRTPlanSequence = nameless.ReferencedRTPlanSequence
    own = [*gone.planning(), gone.delivered(1, 1.1), nameless, *gone.ct()[:3]]
    daemon.store(save(tmp_path, [*own, *kept.planning(), kept.delivered(1, 1.1), mislinked]))
    rows = daemon.wait_for_verdicts("fail", "pass", "fail")
    mail.wait_for(3)
    browser = logged_in(daemon, daemon.add_user("ada", "physicist"))
    for row in rows[::2]:
        sign_off(daemon, browser, row)
    browser.open(f"{daemon.url}/fraction/{rows[0]['id']}/dose.dcm").read()
    ((job,),) = sql(daemon.data, "SELECT key FROM jobs ORDER BY object LIMIT 1")
    (daemon.data / "views" / job[:2]).mkdir(parents=True)
    (daemon.data / "views" / job[:2] / f"{job}.view").write_text("Gonename")
    epidwatch.run("backup", "--data", daemon.data, backup)
    kept_history = [row for row in daemon.results("--history") if row["patient_id"] == "KEPT"]

    erase = ["erase", "--data", daemon.data, "--patient", "GONE-4711", "--reason", "request 12"]
    assert "nothing was erased" in epidwatch.refusal(*erase, "--confirm", "KEPT")
    assert len(daemon.results()) == 3
    report = epidwatch.json(*erase, "--confirm", "GONE-4711")
    assert (report["objects"], report["fractions"]) == (len(own), 2)
    assert "nothing is stored" in epidwatch.refusal(*erase, "--confirm", "GONE-4711")
    assert epidwatch.json("backup", "--data", daemon.data, backup)["objects"] == 5

    # The plan's UID stays, since the other patient's dose refers to it.
    traces = ["Gonename", "GoneLabel", "Seen for GONE", gone.frame_uid, *(each.SOPInstanceUID for each in own[1:])]
    traces = [trace for trace in traces if trace != gone.plan.SOPInstanceUID]
    for folder in (daemon.data, backup):
        assert len(stored(folder)) == 5
        everything = b"".join(file.read_bytes() for file in folder.rglob("*") if file.is_file())
        assert [trace for trace in traces if trace.encode() in everything] == []
        tables = [name for (name,) in sql(folder, "SELECT name FROM sqlite_schema WHERE type = 'table'")]
        assert [name for name in tables if "GONE-4711" in json.dumps(sql(folder, f"SELECT * FROM {name}"))] == ["audit"]
        assert epidwatch.json("check", "--data", folder)["faults"] == []
    assert sql(daemon.data, "SELECT patient_id FROM audit WHERE detail LIKE '%request 12'") == [("GONE-4711",)]
    assert sql(daemon.data, "SELECT comment FROM sign_offs") == [("Seen for KEPT",)]
    assert all(row in daemon.results("--history") for row in kept_history)
    with pytest.raises(sqlite3.IntegrityError, match="append-only"):
        sql(daemon.data, "DELETE FROM sign_offs")
    daemon.store(save(tmp_path, [kept.delivered(3)]))
    wait_for(lambda: "pass" in [row["verdict"] for row in daemon.results()], "the other patient's next fraction")
