"""A synthetic department's last weeks, for the demo: three linacs, ten phantoms as patients, and some mishaps."""

import functools
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
from phantom import X_MM, Array, beam_gy, fraction_gy, hounsfield
from pydicom import Dataset
from synthetic import Course
from synthetic_images import Imager

Delivery = tuple[str, list[Dataset]]
DAYS = 10
TREES = ["Alder", "Birch", "Cedar", "Elm", "Fir", "Hazel", "Larch", "Maple", "Oak", "Pine"]
nominal_gy = functools.cache(fraction_gy)


def treatment_times(patient: int, count: int) -> list[datetime]:
    """Today, before now, and the working days before it."""
    now = datetime.now().replace(second=0, microsecond=0)
    earlier = [day for back in range(1, 3 * DAYS) if (day := now - timedelta(days=back)).weekday() < 5][: count - 1]
    today = max(now - timedelta(minutes=12 * (len(TREES) - patient)), now.replace(hour=0, minute=0))
    return [*(day.replace(hour=8, minute=0) + timedelta(minutes=40 * patient) for day in reversed(earlier)), today]


def course_of(patient: int, label: str, fractions: int, machine: str) -> Course:
    return Course(f"DEMO-{patient + 1:03}", label, fractions, machine, f"Phantom^{TREES[patient]}")


def from_doses(patient: int, machine: str, mishap: str, drift: float) -> Delivery:
    course = course_of(patient, *[("Prostate", 20), ("Pelvis", 25), ("Bladder", 20)][patient % 3], machine)
    chance = np.random.default_rng(patient)
    objects, own_offset = [*course.planning(), *(course.ct() if mishap else [])], chance.normal(0, 0.003)
    for number, time in enumerate(treatment_times(patient, DAYS - patient % 3), 1):
        days_ago = DAYS - patient % 3 - number
        gy: Array = nominal_gy() * (1 + own_offset + chance.normal(0, 0.003) + (drift if days_ago < 3 else 0))
        mu = None
        if mishap == "10 mm off today" and days_ago == 0:
            gy = fraction_gy((0, 10, 0))
        elif mishap == "a beam stopped half-way last week" and days_ago == 5:
            gy, mu = gy - beam_gy(2) / 2, {1: 60.0, 2: 30.0, 3: 60.0, 4: 60.0}
        elif mishap == "3.5% hot today, and a day lost" and days_ago in (0, 4):
            if days_ago == 4:
                continue
            gy = nominal_gy() * 1.035
        gy = gy * (1 + 0.002 * chance.standard_normal(gy.shape))
        objects += [course.dose(gy, "FRACTION_SESSION", time), course.record(number, time, mu)]
    if mishap == "a dose with the wrong patient ID":
        stray = course.dose(nominal_gy(), "FRACTION_SESSION", datetime.now() - timedelta(hours=5))
        stray.PatientID = "DEMO-999"
        objects.append(stray)
    return f"{course.patient_id} on {machine}, delivered doses: {mishap or 'as planned'}", objects


def from_images(patient: int, imager: Imager, mishap: str) -> Delivery:
    course = course_of(patient, "Rectum", 25, "SYNTHETIC")
    thinner = np.where(X_MM > 108, -1000, hounsfield())
    objects = imager.planning(course)
    for number, time in enumerate(treatment_times(patient, 3), 1):
        if number < 3:
            objects += imager.images(course, number, time)
        elif mishap == "weight lost":
            objects += imager.images(course, number, time, signals=imager.signals(thinner))
        else:
            objects += imager.images(course, number, time, scale=1.04)
    return f"{course.patient_id} on SYNTHETIC, synthetic portal images: {mishap} today", objects


def deliveries(program: Path) -> Iterator[Delivery]:
    mishaps = [
        "10 mm off today",
        "a beam stopped half-way last week",
        "3.5% hot today, and a day lost",
        "a dose with the wrong patient ID",
    ]
    for patient, mishap in enumerate(mishaps):
        yield from_doses(patient, "LINAC-A", mishap, drift=0)
    print("(LINAC-B's output has been 2% high for three days)")
    for patient in range(4, 8):
        yield from_doses(patient, "LINAC-B", "", drift=0.02)
    imager = Imager(program)
    yield from_images(8, imager, "weight lost")
    yield from_images(9, imager, "output 4% high")
