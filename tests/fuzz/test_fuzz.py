"""Runs each libFuzzer target from sound files. What it learns stays beside the program, for the next run."""

import gzip
import io
import os
import re
import struct
import subprocess
import zlib
from pathlib import Path

import numpy as np
import pytest
from pydicom import uid
from synthetic import Course, day, item, pixels, reference_to

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("EPIDWATCH_FUZZ", ROOT / "build-fuzz/fuzz")).resolve()
SECONDS = int(os.environ.get("EPIDWATCH_FUZZ_SECONDS", 20))
VOXELS, VOXEL_TEXT = np.arange(12, dtype="<f4").tobytes(), b"0 1 2 3 4 5 6 7 8 9 10 11\n"


def nrrd():
    start = b"NRRD0004\ntype: float\ndimension: 3\nsizes: 2 2 3\nendian: little\n"
    for geometry in (
        b"space: RAS\nspace directions: (1,0,0) (0,2,0) (0,0,3)\nspace origin: (1,2,3)\nkinds: domain domain domain\n",
        b'spacings: 1 2 3\naxis mins: 0 0 0\ncenters: cell cell node\nunits: "mm" "cm" "m"\nbyte skip: 0\n',
        b"space: LPS\nspace directions: (1,0,0) (0,2,0) none\nkinds: domain domain list\nline skip: 0\n"
        b"epidwatch_plane_normal:=(0,0,1)\nepidwatch_plane_offsets_mm:=0 1 3\n",
    ):
        for encoding, data in ((b"raw", VOXELS), (b"gzip", gzip.compress(VOXELS)), (b"ascii", VOXEL_TEXT)):
            yield start + geometry + b"encoding: " + encoding + b"\n\n" + data


def metaimage():
    start = (
        b"ObjectType = Image\nNDims = 3\nDimSize = 2 2 3\nElementSpacing = 1 2 3\nOffset = 0 0 0\nHeaderSize = 0\n"
        b"TransformMatrix = 1 0 0 0 1 0 0 0 1\nElementType = MET_FLOAT\nBinaryDataByteOrderMSB = False\n"
    )
    for storage, data in (
        (b"BinaryData = True", VOXELS),
        (b"CompressedData = True", zlib.compress(VOXELS)),
        (b"BinaryData = False", VOXEL_TEXT),
    ):
        yield start + storage + b"\nElementDataFile = LOCAL\n" + data


def rle():
    yield b"\x01\x03" + struct.pack("<16I", 2, 64, 66, *[0] * 13) + b"\xfd\x07\x03abcd\x00"


def dicom():
    course, plane = Course(), pixels(np.ones((2, 4)))
    dose, ct = course.delivered(1), course.ct()[0]
    dose.update({**pixels(np.ones((3, 2, 4))), "NumberOfFrames": 3, "GridFrameOffsetVector": [0, 2, 5]})
    ct.update(plane)
    for structure in course.structures.ROIContourSequence:
        structure.ContourSequence = [
            item(ContourGeometricType="CLOSED_PLANAR", NumberOfContourPoints=3, ContourData=[0, 0, 0, 9, 0, 0, 0, 9, 0])
        ]
    image = course.new_object(
        uid.RTImageStorage,
        "RTIMAGE",
        day(1),
        ImageType=["ORIGINAL", "PRIMARY", "PORTAL"],
        ReferencedRTPlanSequence=[reference_to(course.plan)],
        ImagePlanePixelSpacing=[1, 1],
        RTImageSID=1500,
        ExposureSequence=[item(ReferencedFrameNumber=1, MetersetExposure=60, GantryAngle=90)],
        **plane,
    )
    matrix = item(
        FrameOfReferenceTransformationMatrixType="RIGID", FrameOfReferenceTransformationMatrix=list(np.eye(4).flat)
    )
    frame = item(FrameOfReferenceUID="1.2.3", MatrixRegistrationSequence=[item(MatrixSequence=[matrix])])
    registration = course.new_object(uid.SpatialRegistrationStorage, "REG", day(1), RegistrationSequence=[frame])
    packed = course.ct()[0]
    packed.update(plane)
    packed.compress(uid.RLELossless)
    for dataset in (course.plan, course.structures, course.record(1, day(1)), dose, ct, image, registration, packed):
        file = io.BytesIO()
        dataset.save_as(file, enforce_file_format=True)
        yield file.getvalue()


def table():
    yield b"depth_mm,10x10\n0,50.5\n10,100\n"
    for encoding in ("utf-8-sig", "utf-16"):
        yield 'Tank\r\n\r\n"Depth (mm)";"10x10"\r\n0;50,5\r\n10;\r\n'.encode(encoding)


def settings():
    example = (ROOT / "config/example.yaml").read_text()
    switched_on = re.sub(r"(?m)^( *)# (?= *(- |[a-z_0-9]+:( |$)))", r"\1", example)
    for section in re.split(r"(?m)^(?=[a-z])", re.sub(r"(?m)^ *#.*\n", "", switched_on)):
        yield section.encode()


def model():
    yield (ROOT / "config/synthetic-linac.yaml").read_bytes()


@pytest.mark.parametrize("seeds", [nrrd, metaimage, rle, dicom, table, settings, model])
def test_a_parser_reads_or_refuses(seeds):
    corpus = PROGRAM.parent / "corpus" / seeds.__name__
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds()):
        (corpus / f"seed-{number}").write_bytes(seed)
    limits = [f"-max_total_time={SECONDS}", "-timeout=25", "-rss_limit_mb=4096", "-max_len=8192"]
    done = subprocess.run(
        [PROGRAM, corpus, *limits, f"-artifact_prefix={corpus}-"],
        env={**os.environ, "FUZZ_TARGET": seeds.__name__},
        capture_output=True,
        errors="replace",
        timeout=SECONDS + 600,
    )
    assert done.returncode == 0, done.stderr[-6000:]
    print(seeds.__name__, re.findall(r"#\d+\s+DONE\s+cov: \d+", done.stderr)[0])
