find_package(DCMTK CONFIG REQUIRED)
epidwatch_library(dicom PUBLIC epidwatch_model PRIVATE DCMTK::dcmdata DCMTK::dcmjpeg)
