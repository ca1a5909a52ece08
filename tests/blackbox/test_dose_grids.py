"""Verdicts on doses whose grids differ."""

import numpy as np
from phantom import GANTRY_DEG, X_MM, Y_MM, Z_MM, beam_gy, fraction_gy
from synthetic import PLANNED_ON, Course, day, save

Z, Y, X = np.meshgrid(Z_MM, Y_MM, X_MM, indexing="ij")
AROUND_THE_TARGET = np.s_[12:25, 16:37, 25:46]


def crop(dose, box, rounding_mm=0):
    z, y, x = box
    stored = dose.pixel_array[box]
    dose.PixelData = stored.tobytes()
    dose.NumberOfFrames, dose.Rows, dose.Columns = stored.shape
    dose.ImagePositionPatient = [mm[0] + rounding_mm for mm in (X_MM[x], Y_MM[y], Z_MM[z])]
    dose.GridFrameOffsetVector = list(Z_MM[z] - Z_MM[z][0])
    return dose


def delivered_beams(course, added_gy=0):
    return [course.dose(beam_gy(b) + added_gy * (b == 1), "BEAM_SESSION", day(1, b), [b]) for b in GANTRY_DEG]


def verify(epidwatch, folder, objects):
    save(folder, objects)
    (result,) = epidwatch.json("verify", folder, status=None)
    return result


def test_a_planned_sum_that_lacks_the_target_gives_no_pass(epidwatch, tmp_path):
    course = Course()
    beams = [course.dose(course.fractions * beam_gy(b), "BEAM", PLANNED_ON, [b]) for b in GANTRY_DEG]
    crop(beams[0], np.s_[:14, :, :])
    half = course.dose(fraction_gy() * (Z < 0), "FRACTION_SESSION", day(1))
    result = verify(epidwatch, tmp_path, [course.plan, *beams, half])
    assert result["verdict"] == "unverifiable"
    assert "the planned doses to be added have different grids" in result["reasons"][0]


def test_a_delivered_sum_may_lack_only_what_holds_no_dose(epidwatch, tmp_path):
    for hot_spot_gy, verdict in ((0, "pass"), (1.5, "unverifiable")):
        course = Course()
        beams = delivered_beams(course, hot_spot_gy * ((Z > 56) & (np.hypot(X, Y) < 20)))
        crop(beams[1], np.s_[5:31, :, :])
        assert verify(epidwatch, tmp_path / verdict, [*course.planning(), *beams])["verdict"] == verdict


def test_a_rounded_origin_takes_no_face_off_a_sum(epidwatch, tmp_path):
    course = Course()
    beams = [crop(beam, AROUND_THE_TARGET, 0.004 * n) for n, beam in enumerate(delivered_beams(course), -2)]
    planned = crop(course.planned_dose(), AROUND_THE_TARGET)
    result = verify(epidwatch, tmp_path, [course.plan, course.structures, planned, *beams])
    assert (result["verdict"], result["pass_rate"]) == ("pass", 100)
