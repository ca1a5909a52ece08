"""Synthetic portal images of a synthetic course, from `epidwatch predict` and the invented linac's model."""

import subprocess
from datetime import timedelta
from pathlib import Path
from typing import Any

import numpy as np
from bench_pairs import read_nrrd
from pydicom import Dataset, uid
from synthetic import Array, Course, day, item, pixels, reference_to, stamp

MODEL = Path(__file__).resolve().parent.parent / "config" / "synthetic-linac.yaml"
SIDE_MM, MAGNIFICATION = 256, 1.5


def predicted_signals(program: Path, planning: Path, scratch: Path, size: int = 128) -> dict[int, Array]:
    """By beam, with rows as an RT Image has them."""
    options = ["--model", MODEL, "--out", scratch, "--side", SIDE_MM, "--pixels", size]
    subprocess.run([program, "predict", *map(str, options), planning], check=True, stdout=subprocess.DEVNULL)
    signals = {}
    for path in scratch.glob("beam*-predicted.nrrd"):
        image = read_nrrd(path)
        assert image is not None
        signals[int(path.name[4:].partition("-")[0])] = image.values[0, ::-1].astype(np.float64)
    return signals


def portal_image(course: Course, fraction: int, beam: int, signal: Array, mu: float, **attributes: Any) -> Dataset:
    pixel_mm = SIDE_MM * MAGNIFICATION / len(signal)
    corner_mm = round(pixel_mm * (len(signal) - 1) / 2, 4)
    slope = float(f"{signal.max() / 60000:.6e}")
    time = day(fraction) + timedelta(minutes=beam)
    return course.new_object(
        uid.RTImageStorage,
        "RTIMAGE",
        time,
        **stamp("Acquisition", time),
        **pixels(np.maximum(signal, 0) / slope),
        ImageType=["ORIGINAL", "PRIMARY", "PORTAL"],
        RescaleSlope=slope,
        RescaleIntercept=0,
        RescaleType="US",
        PixelIntensityRelationship="LIN",
        PixelIntensityRelationshipSign=1,
        ImagePlanePixelSpacing=[pixel_mm, pixel_mm],
        RTImagePosition=[-corner_mm, corner_mm],
        RTImageSID=1000 * MAGNIFICATION,
        RadiationMachineSAD=1000,
        RadiationMachineName=course.machine,
        PrimaryDosimeterUnit="MU",
        ExposureSequence=[item(KVP=6000, MetersetExposure=round(mu, 6))],
        ReferencedRTPlanSequence=[reference_to(course.plan)],
        ReferencedBeamNumber=beam,
        FractionNumber=fraction,
        **attributes,
    )
