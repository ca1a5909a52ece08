"""Small sound objects of each kind. They hold every attribute that the readers use, since the mutator adds none."""

import io
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from pydicom import FileMetaDataset, dcmwrite, uid
from synthetic import item, pixels

DAY, TIME = "20260309", "103000.5"
PLAN = {"ReferencedRTPlanSequence": [item(ReferencedSOPInstanceUID="1.2.9", RTPlanRelationship="PREDECESSOR")]}
ANGLES = {"GantryAngle": 350, "BeamLimitingDeviceAngle": 30, "PatientSupportAngle": 5}


def instance(sop_class, modality, **attributes):
    return item(SOPClassUID=sop_class, SOPInstanceUID="1.2.1", Modality=modality, PatientID="P", **attributes)


def picture(sop_class, modality, frames, **attributes):
    data = instance(sop_class, modality, **pixels(np.arange(8 * frames).reshape(frames, 2, 4)))
    data.update({"ImagePositionPatient": [1, 2, 3], "ImageOrientationPatient": [1, 0, 0, 0, 1, 0]})
    data.update({"PixelSpacing": [2, 3], "NumberOfFrames": frames, "RescaleSlope": 1, "RescaleIntercept": 0})
    data.update(attributes)
    return data


def dose():
    beams = {"ReferencedBeamSequence": [item(ReferencedBeamNumber=1)]}
    groups = [item(ReferencedFractionGroupNumber=1, **beams)]
    return picture(
        uid.RTDoseStorage,
        "RTDOSE",
        3,
        GridFrameOffsetVector=[0, 2, 5],
        DoseUnits="GY",
        DoseType="PHYSICAL",
        DoseGridScaling=0.5,
        DoseSummationType="BEAM",
        ReferencedRTPlanSequence=[item(ReferencedSOPInstanceUID="1.2.9", ReferencedFractionGroupSequence=groups)],
        ReferencedTreatmentRecordSequence=[item(ReferencedSOPInstanceUID="1.2.8", **beams)],
    )


def ct():
    data = picture(uid.CTImageStorage, "CT", 1, ImageType=["ORIGINAL", "AXIAL"], RescaleType="HU", BitsStored=12)
    data.update({"HighBit": 11, "StationName": "CT1", "PatientPosition": "HFS"})
    data.add_new("PixelPaddingValue", "US", 0)
    data.add_new("PixelPaddingRangeLimit", "US", 1)
    return data


def with_bits(data, bits):
    data.update({"BitsAllocated": bits, "BitsStored": bits, "HighBit": bits - 1, "PixelRepresentation": 1})
    data.PixelData = np.arange(8 * data.NumberOfFrames, dtype=f"<i{bits // 8}").tobytes()
    return data


def image(frames, manufacturer):
    exposures = [item(ReferencedFrameNumber=k + 1, MetersetExposure=6, KVP=6000, GantryAngle=k) for k in range(frames)]
    data = picture(uid.RTImageStorage, "RTIMAGE", frames, ExposureSequence=exposures, **ANGLES, **PLAN)
    data.update({"ImageType": ["ORIGINAL", "PORTAL"], "Manufacturer": manufacturer, "RescaleType": "US"})
    data.update({"PixelIntensityRelationship": "LIN", "PixelIntensityRelationshipSign": 1, "FractionNumber": 1})
    data.update({"ImagePlanePixelSpacing": [1, 1], "RTImageSID": 1500, "RTImagePosition": [-1, 1]})
    data.update({"StartCumulativeMetersetWeight": 0, "EndCumulativeMetersetWeight": 1, "ReferencedBeamNumber": 1})
    data.update({"RTImageOrientation": [1, 0, 0, 0, -1, 0], "XRayImageReceptorTranslation": [0, 0, -500]})
    data.add_new(0x00211002, "DS", 0.5)
    return data


def plan():
    def opening(kind, *positions):
        return item(RTBeamLimitingDeviceType=kind, LeafJawPositions=list(positions))

    first = item(CumulativeMetersetWeight=0, GantryRotationDirection="CW", TableTopEccentricAngle=0, **ANGLES)
    first.BeamLimitingDevicePositionSequence = [opening("ASYMY", -9, 9), opening("MLCX", -1, -2, 1, 2)]
    last = item(CumulativeMetersetWeight=2, GantryAngle=10, TableTopPitchAngle=0)
    last.BeamLimitingDevicePositionSequence = [opening("MLCX", 0, 0, 1, 2)]
    for point in (first, last):
        point.update({"NominalBeamEnergy": 6, "IsocenterPosition": [1, 2, 3]})
    beam = item(BeamNumber=1, TreatmentDeliveryType="TREATMENT", PrimaryDosimeterUnit="MU", NumberOfWedges=0)
    beam.update({"ControlPointSequence": [first, last], "NumberOfControlPoints": 2, "FinalCumulativeMetersetWeight": 2})
    beam.update({"ReferencedPatientSetupNumber": 1, "SourceAxisDistance": 1000})
    beam.PrimaryFluenceModeSequence = [item(FluenceMode="NON_STANDARD", FluenceModeID="FFF")]
    beam.BeamLimitingDeviceSequence = [item(RTBeamLimitingDeviceType=kind) for kind in ("X", "Y", "MLCX")]
    beam.BeamLimitingDeviceSequence[2].update({"NumberOfLeafJawPairs": 2, "LeafPositionBoundaries": [-5, 0, 5]})
    given = [item(ReferencedBeamNumber=number, BeamMeterset=50) for number in (1, 2)]
    return instance(
        uid.RTPlanStorage,
        "RTPLAN",
        BeamSequence=[beam, item(BeamNumber=2, TreatmentDeliveryType="SETUP")],
        FractionGroupSequence=[item(FractionGroupNumber=1, NumberOfFractionsPlanned=5, ReferencedBeamSequence=given)],
        PatientSetupSequence=[item(PatientSetupNumber=1, PatientPosition="HFS")],
        DoseReferenceSequence=[item(DoseReferenceType="TARGET", DoseReferenceDescription="Lung")],
        ApprovalStatus="APPROVED",
        **PLAN,
    )


def structures():
    contour = item(
        ContourGeometricType="CLOSED_PLANAR", NumberOfContourPoints=3, ContourData=[0, 0, 0, 9, 0, 0, 0, 9, 0]
    )
    study = item(RTReferencedSeriesSequence=[item(SeriesInstanceUID="1.2.4")])
    return instance(
        uid.RTStructureSetStorage,
        "RTSTRUCT",
        ReferencedFrameOfReferenceSequence=[item(FrameOfReferenceUID="1.2.3", RTReferencedStudySequence=[study])],
        StructureSetROISequence=[item(ROINumber=n, ROIName="A", ReferencedFrameOfReferenceUID="1.2.3") for n in (1, 2)],
        ROIContourSequence=[item(ReferencedROINumber=n, ContourSequence=[contour]) for n in (1, 2)],
        RTROIObservationsSequence=[item(ReferencedROINumber=1, RTROIInterpretedType="PTV")],
    )


def record():
    when = {"TreatmentControlPointDate": DAY, "TreatmentControlPointTime": TIME}
    beam = item(
        ReferencedBeamNumber=1, CurrentFractionNumber=1, DeliveredPrimaryMeterset=9, TreatmentDeliveryType="TREATMENT"
    )
    beam.ControlPointDeliverySequence = [item(DeliveredMeterset=mu, **when) for mu in (0, 9)]
    data = instance(uid.RTBeamsTreatmentRecordStorage, "RTRECORD", TreatmentSessionBeamSequence=[beam], **PLAN)
    data.update({"TreatmentDate": DAY, "TreatmentTime": TIME, "PrimaryDosimeterUnit": "MU"})
    return data


def registration():
    matrices = [item(MatrixSequence=[item(FrameOfReferenceTransformationMatrix=list(np.eye(4, dtype=int).flat))])]
    frames = [item(FrameOfReferenceUID="1.2.3", MatrixRegistrationSequence=matrices)]
    return instance(uid.SpatialRegistrationStorage, "REG", FrameOfReferenceUID="1.2.3", RegistrationSequence=frames)


def named(character_set, name):
    data = registration()
    data.update({"SpecificCharacterSet": character_set, "PatientName": name, "TimezoneOffsetFromUTC": "+0100"})
    data.update({"ContentDate": DAY, "ContentTime": TIME, "SeriesDate": DAY, "AcquisitionDateTime": f"{DAY}10-0300"})
    return data


def attributes():
    """In the form that mutate_attributes takes."""
    names = [("ISO_IR 100", "Zoë"), ("ISO_IR 192", "王ë"), (["", "ISO 2022 IR 87"], "A=山田"), ("GB18030", "王")]
    objects = [dose(), ct(), image(1, "ELEKTA"), image(2, "Other"), plan(), structures(), record()]
    objects += [with_bits(dose(), 32), with_bits(image(1, "Other"), 8)]
    for data in objects + [named(*each) for each in names]:
        for element in (element for element in data.iterall() if element.VR == "SQ"):
            element.is_undefined_length = True
            for entry in element.value:
                entry.is_undefined_length_sequence_item = True
        dcmwrite(file := io.BytesIO(), data, implicit_vr=True, little_endian=True)
        yield file.getvalue()


def encodings():
    with tempfile.TemporaryDirectory() as folder:
        plain, converted = Path(folder, "plain"), Path(folder, "converted")
        syntaxes = ["dcmconv +ti", "dcmconv +te -e", "dcmconv +tb", "dcmconv +td", "dcmconv -F"]
        for data, converters in (
            (dose(), [*syntaxes, "dcmcrle", "dcmcjpeg"]),
            (with_bits(dose(), 32), ["dcmcrle"]),
            (with_bits(image(1, "Other"), 8), ["dcmcrle", "dcmcjpeg"]),
            (ct(), ["dcmcjpeg +el"]),
            (structures(), syntaxes),
        ):
            data.file_meta = FileMetaDataset()
            data.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
            data.save_as(plain, enforce_file_format=True)
            for converter in converters:
                subprocess.run([*converter.split(), plain, converted], check=True)
                yield converted.read_bytes()
