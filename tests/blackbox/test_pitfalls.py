"""Input that has misled users of other gamma tools, input past the limits, and other locales."""

import copy
import os
import resource
import shutil
import struct
import subprocess
import zlib

import numpy as np
import pytest
from bench_pairs import Dose, read_nrrd, write_nrrd
from phantom import GANTRY_DEG, beam_gy, fraction_gy
from pydicom import uid
from synthetic import PLANNED_ON, Course, day, item, save
from trials import not_under_asan

# 2 Gy, rising by 0.02 Gy/mm along x. Where an equal dose lies 1 mm away, gamma at 0.06 Gy and 3 mm is 1/√18.
RAMP = np.broadcast_to(2 + 0.04 * np.arange(12), (6, 8, 12))
ABSOLUTE = ["--dose-gy", 0.06]


@pytest.fixture
def nrrd(tmp_path):
    def write(name, values, steps_mm=(2, 2, 2), origin_mm=(0, 0, 0)):
        write_nrrd(tmp_path / name, Dose(np.asarray(values, np.float32), np.diag(steps_mm), np.array(origin_mm)))
        return tmp_path / name

    return write


@pytest.fixture
def gamma(epidwatch, tmp_path):
    def run(*arguments):
        return epidwatch.json("gamma", *arguments, "--map", tmp_path / "map"), read_nrrd(tmp_path / "map").values

    return run


@pytest.fixture
def verify(epidwatch, tmp_path):
    return lambda *objects: epidwatch.json("verify", *save(tmp_path, objects), status=None)


def test_descending_axes_give_the_same_map(gamma, nrrd):
    falling = {"steps_mm": (-2, -2, -2), "origin_mm": (22, 14, 10)}
    for reference in (nrrd("a", RAMP), nrrd("b", np.flip(RAMP), **falling)):
        _, values = gamma(reference, nrrd("c", np.flip(RAMP + 0.02), **falling), *ABSOLUTE)
        assert np.isfinite(values).all()
        np.testing.assert_allclose(values[:, :, 1:-1], 18**-0.5, atol=0.005)


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_one_value_that_is_no_number_is_refused(epidwatch, nrrd, value):
    values = RAMP.copy()
    values[3, 3, 3] = value
    pair = nrrd("sound", RAMP), nrrd("spoilt", values)
    for files in (pair, pair[::-1]):
        assert "spoilt: " in (message := epidwatch.refusal("gamma", *files))
        assert "finite" in message or "NaN" in message


def test_points_off_the_searched_grid_stay_in_the_pass_rate(gamma, nrrd):
    result, _ = gamma(nrrd("whole", RAMP), nrrd("half", RAMP[:3]))
    assert (result["points"], result["uncovered"], result["pass_rate"]) == (RAMP.size, RAMP.size / 2, 50)


def test_local_gamma_at_zero_dose_is_a_number(gamma, nrrd):
    values = RAMP * (np.arange(12) >= 6)
    result, same = gamma(nrrd("a", values), nrrd("b", values), "--local", "--cutoff", 0)
    assert (result["points"], same.max()) == (RAMP.size, 0)
    result, lifted = gamma(nrrd("a", values), nrrd("b", values + 0.001), "--local", "--cutoff", 0)
    assert (result["pass_rate"], set(lifted[:, :, :6].flat)) == (50, {5})


def test_a_mask_chooses_points_and_hides_nothing_from_the_search(gamma, nrrd):
    mask = np.broadcast_to(np.arange(12) == 5, RAMP.shape)
    result, _ = gamma(nrrd("a", RAMP), nrrd("b", RAMP + 0.07), "--mask", nrrd("mask", mask), *ABSOLUTE)
    assert (result["points"], result["pass_rate"]) == (mask.sum(), 100)
    assert result["max"] == pytest.approx(3.5 / 18**0.5, abs=0.005)


def test_the_edge_of_the_grid_is_searched_like_the_rest(gamma, nrrd):
    _, values = gamma(nrrd("a", RAMP), nrrd("b", RAMP - 0.02), *ABSOLUTE)
    np.testing.assert_allclose(values[:, :, :-1], 18**-0.5, atol=0.005)
    np.testing.assert_allclose(values[:, :, -1], 1 / 3, atol=0.005)  # The equal dose lies beyond the grid.


def test_a_few_wild_voxels_do_not_set_the_normalisation(epidwatch, nrrd):
    values = RAMP.copy()
    values[2, 2, :] = 40
    assert "20th hottest" in epidwatch.refusal("gamma", nrrd("wild", values), nrrd("cold", RAMP * 0.8))


def test_an_all_zero_dose_of_every_beam_does_not_displace_the_beam_doses(epidwatch, tmp_path):
    course = Course()
    beams = [course.dose(beam_gy(beam) * course.fractions, "BEAM", PLANNED_ON, [beam]) for beam in GANTRY_DEG]
    empty = course.dose(0 * fraction_gy(), "BEAM", PLANNED_ON, list(GANTRY_DEG))
    files = save(tmp_path, [course.plan, course.structures, empty, *beams, course.delivered(1)])
    done = epidwatch.run("verify", *files, status=None)
    assert " pass " in done.stdout.splitlines()[1], done.stdout + done.stderr


def test_several_fraction_groups_need_a_dose_each(verify):
    course, halves = Course(), {1: (5, [1, 2]), 2: (3, [3, 4])}
    course.plan.FractionGroupSequence = [
        item(
            FractionGroupNumber=group,
            NumberOfFractionsPlanned=count,
            NumberOfBeams=2,
            ReferencedBeamSequence=[item(ReferencedBeamNumber=beam, BeamMeterset=60) for beam in beams],
        )
        for group, (count, beams) in halves.items()
    ]
    planned, delivered = [], []
    for group, (count, beams) in halves.items():
        gy = sum(map(beam_gy, beams))
        planned.append(course.dose(gy * count, "FRACTION", PLANNED_ON))
        delivered.append(course.dose(gy, "FRACTION_SESSION", day(group)))
        for dose in (planned[-1], delivered[-1]):
            dose.ReferencedRTPlanSequence[0].ReferencedFractionGroupSequence[0].ReferencedFractionGroupNumber = group
    rest = [course.plan, course.structures, *delivered]
    assert [row["verdict"] for row in verify(*planned, *rest)] == ["pass"] * 2
    assert [row["verdict"] for row in verify(course.planned_dose(), *rest)] == ["unverifiable"] * 2


def test_a_set_up_beam_is_not_waited_for(verify):
    course = Course()
    imaging = copy.deepcopy(course.plan.BeamSequence[0])
    imaging.BeamNumber, imaging.TreatmentDeliveryType = 9, "SETUP"
    course.plan.BeamSequence.append(imaging)
    course.plan.FractionGroupSequence[0].ReferencedBeamSequence.append(item(ReferencedBeamNumber=9))
    course.plan.FractionGroupSequence[0].NumberOfBeams = 5
    beams = [course.dose(beam_gy(beam), "BEAM_SESSION", day(1, beam), [beam]) for beam in GANTRY_DEG]
    assert [row["verdict"] for row in verify(*course.planning(), *beams)] == ["pass"]


def test_a_plan_without_mu_or_frame_of_reference_is_judged(verify):
    course = Course()
    del course.plan.FrameOfReferenceUID
    for beam in course.plan.FractionGroupSequence[0].ReferencedBeamSequence:
        del beam.BeamMeterset
    results = verify(*course.planning(), course.delivered(1), course.delivered(2, 1.1))
    assert [row["verdict"] for row in results] == ["pass", "fail"]


def write_past_a_limit(name, file):
    course, header = Course(), b"NRRD0004\ntype: float\ndimension: 3\nendian: little\nspacings: 1 1 1\n"
    dataset = course.plan
    dataset.file_meta.TransferSyntaxUID = uid.ImplicitVRLittleEndian
    if name == "grid":
        dataset = course.delivered(1)
        dataset.Rows = dataset.Columns = 65535
    elif name == "beams":
        dataset.BeamSequence = [item(BeamNumber=number) for number in range(2001)]
    elif name == "control points":
        del dataset.BeamSequence[1:]
        dataset.BeamSequence[0].NumberOfControlPoints = 50_001
        dataset.BeamSequence[0].ControlPointSequence.extend([item()] * 49_999)
    dataset.save_as(file, enforce_file_format=True)
    open_sequence = struct.pack("<HHIHHI", 0x300C, 0x60, 0xFFFFFFFF, 0xFFFE, 0xE000, 0xFFFFFFFF)
    if name == "object":
        os.truncate(file, (1 << 31) + 2)
    elif name == "nesting":
        file.write_bytes(file.read_bytes() + open_sequence.replace(b"\x60", b"\x80") * 100_000)
    elif name == "NRRD grid":
        file.write_bytes(header + b"sizes: 16000 16000 16000\nencoding: raw\n\n" + bytes(64))
    elif name == "NRRD without its data":
        file.write_bytes(header + b"sizes: 800 800 800\nencoding: gzip\n\n" + zlib.compress(bytes(64), wbits=31))
    elif name == "NRRD header":
        file.write_bytes(header + b"# comment\n" * 200_000)


@not_under_asan
@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("object", "2 GiB"),
        ("grid", "1 to 16384 are read"),
        ("nesting", "nest"),
        ("beams", "limit is 2000"),
        ("control points", "50000"),
        ("NRRD grid", "limit"),
        ("NRRD without its data", "data"),
        ("NRRD header", "header"),
    ],
)
def test_past_a_limit_comes_a_refusal_within_512_mib_and_5_cpu_seconds(epidwatch, tmp_path, name, words):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (512 << 20,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (5, 5))

    write_past_a_limit(name, file := tmp_path / "input")
    done = subprocess.run([epidwatch.path, "inspect", file], capture_output=True, text=True, preexec_fn=cap, timeout=90)
    file.unlink()
    assert done.returncode == 2, done.stderr
    assert words in done.stderr.partition("/input")[2]
    assert "memory" not in done.stderr


def test_a_german_locale_and_a_configuration_from_notepad_change_nothing(epidwatch, tmp_path, monkeypatch):
    if not shutil.which("localedef") or not os.path.exists("/usr/share/i18n/locales/de_DE"):
        pytest.skip("the locales package is not installed")
    subprocess.run(["localedef", "-i", "de_DE", "-f", "ISO-8859-1", tmp_path / "de_DE"], check=True)
    course, config = Course(), tmp_path / "epidwatch.yaml"
    files = save(tmp_path, [*course.planning(), course.delivered(1, 1.027, (1.5, 0, 0))])
    text = "# Grenzwerte für Becken\nprotocols:\n  - name: Rücken\n    gamma: {dose_percent: 2.5, dta_mm: 1.5}\n"
    text += "    limits:\n      target_median: {tolerance: 2.5, action: 4.5}\n"

    def outputs():
        (result,) = epidwatch.json("verify", *files, "--config", config, status=1)
        figures = [result[key] for key in ("protocol", "verdict", "reasons", "pass_rate", "mean", "p99")]
        return figures, epidwatch.run("dvh", files[3], files[1]).stdout, epidwatch.run("inspect", files[3]).stdout

    config.write_text(text, encoding="utf-8")
    plain = outputs()
    assert plain[0][:2] == ["Rücken", "warn"]
    monkeypatch.setenv("LOCPATH", str(tmp_path))
    monkeypatch.setenv("LC_ALL", "de_DE")
    assert subprocess.check_output(["locale", "decimal_point"]) == b",\n"
    for encoding in ("utf-8-sig", "utf-16"):
        config.write_text(text, encoding=encoding, newline="\r\n")
        assert outputs() == plain, encoding
