"""`epidwatch dvh` and `epidwatch distance`, against analytic values, independent sampling and SciPy."""

import json

import numpy as np
import pydicom
import pytest
from bench_margin import distances, scipy_distances


@pytest.fixture(scope="module")
def expected(corpus):
    return json.loads((corpus / "expected.json").read_text())


@pytest.fixture
def linked(corpus):
    return corpus / "quirks" / "clean.dcm", corpus / "quirks" / "linked" / "structures.dcm"


def by_name(rows):
    return {row["name"]: row for row in rows}


def test_meets_the_analytic_values(epidwatch, corpus, expected):
    cases = [case for case in expected["dvh"] if "analytic" in case]
    assert len(cases) == 35
    for case in cases:
        row = by_name(epidwatch.json("dvh", corpus / case["dose"], corpus / case["structure_set"]))[case["roi"]]
        truth = case["analytic"]
        volume_share = 0.05 if case["roi"].startswith("RtCylinder") else 0.02
        assert row["volume_cc"] == pytest.approx(truth["volume_cc"], rel=volume_share), case
        assert row["dmean_gy"] == pytest.approx(truth["dmean_gy"], rel=0.003), case
        assert row["d95_gy"] == pytest.approx(truth["d95_gy"], abs=0.5), case


@pytest.mark.parametrize("folder", ["eclipse_breast_imrt", "quirks"])
def test_agrees_with_independent_fine_sampling(epidwatch, corpus, expected, folder):
    cases = [case for case in expected["dvh"] if case["structure_set"].startswith(folder)]
    rows = by_name(epidwatch.json("dvh", corpus / cases[0]["dose"], corpus / cases[0]["structure_set"]))
    for case in cases:
        row, sampled = rows[case["roi"]], case["sampled"]
        assert row["dmean_gy"] == pytest.approx(sampled["dmean_gy"], rel=0.01), case
        assert row["d95_gy"] == pytest.approx(sampled["d95_gy"], rel=0.02, abs=0.003), case
    for roi in expected["files"][cases[0]["structure_set"]]["rois"]:
        row = rows[roi["name"]]
        assert row["volume_cc"] == pytest.approx(roi.get("slab_volume_cc") or 0, rel=1e-4), roi
        assert row["empty"] == (row["dmean_gy"] is None) == (row["volume_cc"] == 0)


@pytest.mark.parametrize("spelling", ["prone", "decubitus_left", "coronal_frames", "offsets_decreasing"])
def test_the_spelling_of_a_grid_changes_nothing(epidwatch, corpus, linked, spelling):
    rows = epidwatch.json("dvh", corpus / "quirks" / f"{spelling}.dcm", linked[1])
    for row, clean in zip(rows, epidwatch.json("dvh", *linked), strict=True):
        for key, value in clean.items():
            assert row[key] == (pytest.approx(value, rel=1e-3) if isinstance(value, float) else value), (key, clean)


def test_shows_a_delivered_dose_beside_a_fraction_of_the_plan(epidwatch, corpus, linked):
    arguments = ["dvh", *linked, "--structure", "box", "--fractions", 2, "--metric", "v0.5gy", "--metric", "V1Gy_cc"]
    arguments += ["--delivered", corpus / "quirks" / "offsets_uneven.dcm"]
    (row,) = epidwatch.json(*arguments)
    assert row["delivered"]["d95_gy"] == pytest.approx(2 * row["d95_gy"], rel=1e-3)
    assert row["delivered"]["metrics"]["V1Gy_cc"] == pytest.approx(row["metrics"]["v0.5gy"] * 0.336, rel=1e-3)
    heading, planned, delivered = epidwatch.run(*arguments).stdout.splitlines()
    assert heading.endswith("V1Gy_cc cc")
    assert f"{row['dmean_gy']:.3f}" in planned
    assert f"{row['delivered']['dmean_gy']:.3f}" in delivered


def test_a_margin_can_leave_nothing(epidwatch, linked):
    assert epidwatch.json("dvh", *linked, "--structure", "Box", "--margin", 5)[0]["volume_cc"] > 60
    assert epidwatch.json("dvh", *linked, "--structure", "Box", "--margin", -15)[0]["empty"]


def test_counts_what_lies_outside_the_grid(epidwatch, linked, tmp_path):
    dose = pydicom.dcmread(linked[0])
    dose.ImagePositionPatient[2] += 1000
    dose.save_as(tmp_path / "far.dcm")
    row = by_name(epidwatch.json("dvh", tmp_path / "far.dcm", linked[1]))["Box"]
    assert (row["empty"], row["outside_cc"], row["dmean_gy"]) == (False, pytest.approx(33.6), None)


def test_refuses_what_does_not_belong_together(epidwatch, corpus, linked):
    dose, structures = linked
    for name, cause in [("other_patient", "patient differs"), ("other_frame_of_reference", "reference differs")]:
        other = corpus / "quirks" / "refuse" / f"{name}.dcm"
        for arguments in ([other, structures], [dose, structures, "--delivered", other]):
            message = epidwatch.refusal("dvh", *arguments)
            assert cause in message
            assert other.name in message
    assert structures.name in epidwatch.refusal("dvh", structures, dose)
    assert "V20Gy" in epidwatch.refusal("dvh", *linked, "--metric", "V20")
    assert "RingXor" in epidwatch.refusal("dvh", *linked, "--structure", "Liver")
    assert "--fractions" in epidwatch.refusal("dvh", *linked, "--fractions", 0)
    assert "limit" in epidwatch.refusal("dvh", *linked, "--margin", 1e6)


@pytest.mark.parametrize("inside", [False, True])
@pytest.mark.parametrize("band_mm", [4.1, 10.05, np.inf])
def test_distances_equal_scipys(epidwatch, tmp_path, band_mm, inside):
    random = np.random.default_rng(7)
    spacing_mm = (3, 0.9, 1.7)
    mask = np.zeros((14, 45, 37), bool)
    mask[:9, 14:33, 9:] = random.random((9, 19, 28)) < (0.995 if inside else 0.005)
    ours, _ = distances(epidwatch.path, tmp_path, mask, spacing_mm, "--band", str(band_mm), *["--inside"] * inside)
    exact, _ = scipy_distances(mask, spacing_mm, inside)
    np.testing.assert_allclose(ours, np.where(exact <= band_mm, exact, np.inf), rtol=1e-6)
