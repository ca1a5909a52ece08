"""inspect on real vendor files, against values worked out independently with pydicom."""

import json

import pytest
from pytest import approx

REFUSED = {
    "oncentra_empty_dose/rtdose.dcm": "all zero",
    "oncentra_phantom/rtdose_d.dcm": "all zero",
    "pydicom_samples/badVR.dcm": "NumberOfFrames (0028,0008) is not a number: '1A'",
    "pydicom_samples/rtplan_truncated.dcm": "ends inside BeamSequence",
    "quirks/big_endian_32.dcm": "two word orders",
}

BAD_ALONE = {
    "relative_units": "dose units are not Gy",
    "error_dose": "a difference, not a dose",
    "missing_scaling": "no dose scaling",
    "comma_scaling": "DoseGridScaling (3004,000E) is not a number: '1,0e-06'",
    "truncated_file": "ends inside the pixel data",
    "short_pixel_data": "pixel data is shorter than the grid",
    "no_pixel_data": "no dose grid",
    "offsets_missing": "frame positions are unknown",
    "offsets_count": "offsets do not match the frame count",
    "offsets_not_monotonic": "offsets are not monotonic",
    "zero_spacing": "pixel spacing is not positive",
    "empty_file": "not DICOM",
}

BAD_IN_A_PAIR = {
    "other_frame_of_reference": "frame of reference differs",
    "other_patient": "patient differs",
    "same_uid_other_dose": "same instance UID, other content",
}


def cause_of_refusal(name, listed):
    if listed.get("unusable") == "no pixel data":
        return "no dose grid"
    return REFUSED.get(name, "not Gy" if listed.get("dose_units") == "RELATIVE" else None)


def check_dose(read, listed):
    shape, spacing = listed["shape"], listed["spacing_mm"]
    assert read["size"] == [shape["columns"], shape["rows"], shape["frames"]]
    assert read["spacing_mm"][:2] == approx([spacing["between_columns"], spacing["between_rows"]])
    assert read["summation_type"] == listed["summation_type"]
    assert read["plan_uids"] == listed["referenced_plan_uids"]
    assert read["fraction_groups"] == listed["referenced_fraction_groups"]
    assert sorted(read["beams"]) == sorted(listed["referenced_beam_numbers"])
    for place in ["first_voxel_mm", "last_voxel_mm"] + ["max_at_mm"] * (listed["voxels_at_max"] == 1):
        assert read[place] == approx(listed[place], abs=1e-4)
    doses = [read["max_gy"], read["mean_gy"]] + [point["gy"] for point in read["points"]]
    wanted = [listed["max_gy"], listed["mean_gy"]] + [point["gy"] for point in listed["points"]]
    assert doses == approx(wanted, abs=1e-6 * listed["max_gy"])


def check_beam(read, listed):
    for ours, theirs in {"energy_mv": "energy", "collimator_deg": "collimator", "couch_deg": "couch"}.items():
        assert read[ours] == approx(listed[theirs])
    for key in ["number", "name", "radiation", "machine", "control_points"]:
        assert read[key] == listed[key]
    assert read["isocentre_mm"] == approx(listed["isocentre_mm"])
    assert read["treatment"] == (listed["delivery"] != "SETUP")
    assert read["gantry_deg"] == approx([listed["gantry_first"], listed["gantry_last"]])
    assert read["gantry_direction"] == {"CW": 1, "CC": -1, "NONE": 0}[listed["gantry_direction"]]
    devices = [device.split(":") for device in listed["devices"]]
    assert read["collimators"] == [
        f"{kind[3]} {pairs} leaf pairs" if kind.startswith("MLC") else f"{kind[-1]} jaws" for kind, pairs in devices
    ]
    assert read["unstated"] == []


def check_plan(read, listed):
    assert read["label"] == listed["label"]
    assert [read["structure_set_uid"]] == (listed["referenced_structure_set_uids"] or [None])
    assert {beam["patient_position"] for beam in read["beams"]} == set(listed["patient_positions"])
    for group, wanted in zip(read["fraction_groups"], listed["fraction_groups"], strict=True):
        assert (group["number"], group["fractions"]) == (wanted["number"], wanted["fractions"])
        given = {int(beam): mu for beam, mu in wanted["mu_by_beam"].items() if mu}
        assert {beam: mu for beam, mu in zip(group["beams"], group["mu"], strict=True) if mu} == approx(given)
    for beam, wanted in zip(read["beams"], listed["beams"], strict=True):
        check_beam(beam, wanted)


def check_structures(read, listed):
    assert [(s["number"], s["name"], s["type"], s["contours"]) for s in read["structures"]] == [
        (roi["number"], roi["name"], roi["type"], roi["contours"] if roi["planes"] else 0) for roi in listed["rois"]
    ]


def check_image(read, listed):
    assert read["size"] == [listed["columns"], listed["rows"]]
    assert read["image_type"].split("\\") == listed["image_type"]
    assert read["measured"] == ("DRR" not in listed["image_type"])
    assert read["pixel_mm"] == approx(listed["pixel_spacing_mm"][::-1])
    assert read["beam"] == (listed["referenced_beam_number"] or None)
    assert read["fraction"] == (listed["fraction_number"] or None)
    assert [read["plan_uid"]] == (listed["referenced_plan_uids"] or [None])
    assert read["polarity"] == (1 if listed["rescale_type"] == "CU" else listed["intensity_sign"])
    [frame] = read["frames"]
    names = {key: key for key in ["machine", "sid_mm", "sad_mm", "receptor_translation_mm", "rescale_type"]}
    names |= {"first_pixel_mm": "rt_image_position_mm", "orientation": "rt_image_orientation"}
    names |= {f"{angle}_deg": angle for angle in ["receptor_angle", "gantry", "collimator", "couch"]}
    for ours, theirs in (names | {"mu": "meterset_exposure"}).items():
        assert (read | frame)[ours] == approx(listed[theirs]), ours
    slope, intercept = listed["rescale_slope"] or 1, listed["rescale_intercept"] or 0
    values = sorted(slope * listed["stored"][key] + intercept for key in ["min", "mean", "max"])
    assert [read["min"], read["mean"], read["max"]] == approx(values, rel=1e-6)


def check_ct(read, listed):
    assert read["size"] == [listed["columns"], listed["rows"], 1]
    assert read["first_voxel_mm"] == approx(listed["position_mm"])
    assert read["spacing_mm"][:2] == approx(listed["pixel_spacing_mm"][::-1])
    assert [read["min_hu"], read["max_hu"], read["mean_hu"]] == approx(listed["hu_min_max_mean"])


CHECKS = {
    "RTDOSE": check_dose,
    "RTPLAN": check_plan,
    "RTSTRUCT": check_structures,
    "RTIMAGE": check_image,
    "CT": check_ct,
}


@pytest.mark.parametrize("modality", CHECKS)
def test_every_listed_file_reads_right_or_is_refused_for_a_true_reason(epidwatch, corpus, modality, subtests):
    files = json.loads((corpus / "expected.json").read_text())["files"]
    files = {name: listed for name, listed in files.items() if listed["modality"] == modality}
    assert files
    for name, listed in files.items():
        with subtests.test(name):
            if cause := cause_of_refusal(name, listed):
                assert cause in epidwatch.refusal("inspect", corpus / name)
                continue
            points = ["--at={},{},{}".format(*point["mm"]) for point in listed.get("points", [])]
            read = epidwatch.json("inspect", corpus / name, *points)
            assert (read["modality"], read["sop_uid"]) == (modality, listed["sop_instance_uid"])
            assert (read["patient_id"], read["frame_uid"]) == (listed["patient_id"], listed["frame_of_reference_uid"])
            CHECKS[modality](read, listed)


@pytest.mark.parametrize("name", BAD_ALONE)
def test_a_bad_dose_is_refused_with_file_and_cause(epidwatch, corpus, name):
    message = epidwatch.refusal("inspect", corpus / "quirks" / "refuse" / f"{name}.dcm")
    assert f"{name}.dcm: " in message
    assert BAD_ALONE[name] in message


@pytest.mark.parametrize("name", BAD_IN_A_PAIR)
def test_a_dose_that_is_sound_alone_is_refused_beside_another(epidwatch, corpus, name):
    other = corpus / "quirks" / "refuse" / f"{name}.dcm"
    assert epidwatch.json("inspect", other)["max_gy"] > 2
    assert BAD_IN_A_PAIR[name] in epidwatch.refusal("gamma", corpus / "quirks" / "clean.dcm", other)


def test_a_name_reads_the_same_in_either_character_set(epidwatch, corpus):
    for name in ["clean.dcm", "latin1_name.dcm"]:
        assert epidwatch.json("inspect", corpus / "quirks" / name)["patient_name"] == "Prüfkörper^Zoë"
