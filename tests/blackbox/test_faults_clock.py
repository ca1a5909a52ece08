"""Midnight and daylight saving in central Europe, where 2026 has changes on 29 March and 25 October."""

import time
from datetime import datetime

import pytest
from phantom import beam_gy
from synthetic import Course, save
from trials import Patient, encoded, not_under_asan, send


@pytest.fixture(autouse=True)
def central_europe(monkeypatch):
    monkeypatch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")


@pytest.fixture
def serve_at(serve, faults):
    def start(moment, **config):
        return serve(popen=faults(CLOCK=round(datetime.fromisoformat(moment).timestamp() - time.time())), **config)

    return start


@pytest.mark.parametrize(
    ("first", "second", "fractions"),
    [
        ("2026-12-31 23:58", "2027-01-01 00:03", 1),
        ("2026-03-29 01:30", "2026-03-29 03:45", 1),
        ("2026-03-30 01:30", "2026-03-30 03:45", 2),
        ("2026-10-25 01:30", "2026-10-25 03:15", 2),
        ("2026-10-26 01:30", "2026-10-26 03:15", 1),
    ],
)
def test_beams_join_by_the_time_that_passed_and_not_by_the_clock(epidwatch, tmp_path, first, second, fractions):
    course = Course()
    doses = [
        course.dose(beam_gy(a) + beam_gy(b), "BEAM_SESSION", datetime.fromisoformat(moment), [a, b])
        for a, b, moment in ((1, 2, first), (3, 4, second))
    ]
    results = epidwatch.json("verify", *save(tmp_path, [*course.planning(), *doses]), status=None)
    assert [row["verdict"] for row in results] == (["pass"] if fractions == 1 else ["incomplete"] * 2)


@not_under_asan
def test_the_wait_for_a_missing_piece_lasts_two_real_hours(serve_at):
    patient, daemon = Patient("P"), serve_at("2026-03-29 01:30+01:00")
    send(daemon, [*patient.planning[:2], encoded(patient.dose(failing=False))])
    daemon.wait_for_verdicts("waiting")
    daemon.stop()
    daemon = serve_at("2026-03-29 04:25+02:00")
    time.sleep(1)
    daemon.stop()
    assert [row["verdict"] for row in daemon.results()] == ["waiting"]
    serve_at("2026-03-29 04:35+02:00").wait_for_verdicts("incomplete")


@not_under_asan
@pytest.mark.parametrize(
    "mails_by",
    [
        {"03-28 23:00+01": 0, "03-29 01:20+01": 0, "03-29 03:35+02": 1, "03-30 00:05+02": 1, "03-30 02:35+02": 2},
        {"10-24 23:00+02": 0, "10-25 02:35+02": 0, "10-25 02:35+01": 1, "10-26 00:05+01": 1, "10-26 02:35+01": 2},
    ],
    ids=["skipped hour", "repeated hour"],
)
def test_the_summary_comes_once_a_day(serve_at, mail, mails_by):
    for moment, least in mails_by.items():
        daemon = serve_at(f"2026-{moment}", mail=mail.settings(summary_at="02:30"))
        mail.wait_for(least)
        time.sleep(0.3)
        daemon.stop()
    days = [message["Date"].datetime.day for message in mail.messages if "Daily summary" in message["Subject"]]
    assert days in ([29, 30], [25, 26])


@not_under_asan
def test_a_clock_that_is_set_back_delays_no_verdict(serve, serve_at):
    patient, daemon = Patient("P"), serve_at("2040-01-01 12:00+01:00")
    send(daemon, [*patient.planning[:2], encoded(patient.dose(failing=False))])
    daemon.wait_for_verdicts("waiting")
    daemon.stop()
    serve(wait_minutes=0.01).wait_for_verdicts("incomplete")
