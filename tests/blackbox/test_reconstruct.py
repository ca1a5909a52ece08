"""`epidwatch predict` and `reconstruct` on synthetic data, and on images from real panels."""

import copy
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pydicom
import pytest
from bench_pairs import read_nrrd
from phantom import GANTRY_DEG, hounsfield
from synthetic import BEAM_MU, Course, day, reference_to, save
from synthetic_images import MODEL, portal_image, predicted_signals


@dataclass
class Planned:
    course: Course
    folder: Path
    signals: dict

    def images(self, fraction=1):
        return [
            portal_image(self.course, fraction, beam, self.signals[beam], BEAM_MU, GantryAngle=angle)
            for beam, angle in GANTRY_DEG.items()
        ]

    def command(self, scratch, images):
        save(scratch / "images", images)
        return ["reconstruct", "--model", MODEL, "--out", scratch / "dose.dcm", self.folder, scratch / "images"]


@pytest.fixture(scope="module")
def planned(epidwatch, tmp_path_factory):
    course, folder = Course(), tmp_path_factory.mktemp("planning")
    save(folder, [*course.planning(), *course.ct()])
    return Planned(course, folder, predicted_signals(epidwatch.path, folder, tmp_path_factory.mktemp("predicted")))


def test_images_are_matched_by_angle_and_counted_once(epidwatch, planned, tmp_path):
    images = planned.images()
    for image in images:
        del image.ReferencedBeamNumber, image.ReferencedRTPlanSequence
    exported_again = copy.deepcopy(images[1])
    exported_again.SOPInstanceUID = pydicom.uid.generate_uid()
    result = epidwatch.json(*planned.command(tmp_path, [*images, images[0], exported_again]))
    assert result["probable_cause"]["cause"] == "none"
    assert [beam["median_diff_percent"] for beam in result["beams"]] == pytest.approx([0] * 4, abs=0.1)
    dose = pydicom.dcmread(tmp_path / "dose.dcm")
    assert dose.DoseSummationType == "FRACTION_SESSION"
    assert dose.pixel_array.shape == hounsfield().shape
    gy = dose.pixel_array * float(dose.DoseGridScaling)
    assert gy[18, 26, 35] == pytest.approx(4 * BEAM_MU * 0.0075, rel=0.1)  # About 0.75 cGy/MU at 11 cm.
    assert gy[18, 0, 35] == 0


def test_a_ct_of_the_day_is_placed_by_its_registration(epidwatch, planned, tmp_path):
    course, frame = planned.course, pydicom.uid.generate_uid()
    save(tmp_path / "daily", course.ct(day(1), hounsfield((0, 8, 0)), frame))
    command = [*planned.command(tmp_path, planned.images()), "--daily-ct", tmp_path / "daily"]
    assert "0 Spatial Registrations" in epidwatch.refusal(*command)

    save(tmp_path / "daily", [course.registration(day(1), frame, (0, -8, 0))])
    result = epidwatch.json(*command)
    assert (result["ct"], result["probable_cause"]["cause"]) == ("daily", "none")


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"FractionNumber": 2}, "fractions 1, 2"),
        ({"AcquisitionDate": "20260310"}, "images of one fraction"),
        ({"PatientID": "OTHER"}, "one patient"),
        ({"RadiationMachineName": "LINAC2"}, "machine LINAC2"),
        ({"ReferencedRTPlanSequence": [reference_to(Course().plan)]}, "refers to the plan"),
        ({"ImageType": ["DERIVED", "SECONDARY", "DRR"]}, "no image of beam 3"),
        ({"RTImagePosition": [-30, 190.5]}, "runs off the panel"),
    ],
)
def test_images_that_are_not_one_whole_fraction_are_refused(epidwatch, planned, tmp_path, change, words):
    images = planned.images()
    images[2].update(change)
    assert words in epidwatch.refusal(*planned.command(tmp_path, images))
    assert not (tmp_path / "dose.dcm").exists()


@pytest.mark.parametrize(
    ("name", "dark_value"),
    [
        ("epid_varian/as1000_arc_open.dcm", None),
        ("epid_varian/as1200_picket_fence.dcm", None),
        ("epid_varian/as500_open.dcm", 0),
        ("epid_elekta/iviewgt_picket_fence.dcm", 65535),
        ("epid_mosaiq/arc_dmlc.dcm", 16384),
    ],
)
@pytest.mark.filterwarnings("ignore:Invalid value for VR UI")
def test_a_real_image_keeps_its_signal_and_its_place(epidwatch, corpus, planned, tmp_path, name, dark_value):
    """The real pixels and geometry stand in for one beam of the synthetic plan. `dark_value` is for falling pixels."""
    real, images = pydicom.dcmread(corpus / name), planned.images()
    values = real.pixel_array * float(real.get("RescaleSlope", 1)) + float(real.get("RescaleIntercept", 0))
    signal = values if dark_value is None else dark_value - values
    for beam, ours in enumerate(images):
        images[beam] = copy.deepcopy(real)
        images[beam].pop("GantryAngle", None)
        for key in ("PatientID", "RadiationMachineName", "ReferencedRTPlanSequence", "ReferencedBeamNumber"):
            images[beam].add(ours[key])
        images[beam].SOPInstanceUID, images[beam].ReferencedFractionGroupNumber = ours.SOPInstanceUID, 1
    unit = f"  signal_unit: {real.RescaleType}\n" if real.get("RescaleType") else ""
    model, text = tmp_path / "model.yaml", MODEL.read_text().replace("  signal_unit: US\n", unit)
    command = [*planned.command(tmp_path, images), "--images", tmp_path]
    command[2] = model
    model.write_text(text)
    if dark_value is not None:
        assert "panel.polarity" in epidwatch.refusal(*command)
        model.write_text(f"{text}panel: {{polarity: falling, dark_value: {dark_value}, centred: true}}\n")
    outcome = epidwatch.run(*command, status=None)
    assert (tmp_path / "beam1-measured.nrrd").exists(), outcome.stderr

    measured, pixel_mm = read_nrrd(tmp_path / "beam1-measured.nrrd"), float(real.ImagePlanePixelSpacing[0])
    at_isocentre = 1000 / float(real.RTImageSID)
    integral = measured.values.sum() * measured.steps_mm[0, 0] ** 2
    assert integral == pytest.approx(signal.sum() * (pixel_mm / 1.5) ** 2, rel=0.005)
    rows, columns = signal.shape
    first_mm = real.get("RTImagePosition") or [-pixel_mm * (columns - 1) / 2, pixel_mm * (rows - 1) / 2]
    moved_mm = real.get("XRayImageReceptorTranslation") or [0, 0]
    for axis, sign in ((0, 1), (1, -1)):
        theirs, ours = signal.sum(axis), measured.values[0].sum(axis)
        at_panel_mm = first_mm[axis] + moved_mm[axis] + sign * pixel_mm * np.average(range(len(theirs)), weights=theirs)
        found_mm = measured.origin_mm[axis] + measured.steps_mm[0, 0] * np.average(range(len(ours)), weights=ours)
        assert found_mm == pytest.approx(at_panel_mm * at_isocentre, abs=0.2)
