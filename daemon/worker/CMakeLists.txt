epidwatch_library(worker PUBLIC epidwatch_model epidwatch_gamma
                  PRIVATE epidwatch_dicom epidwatch_reconstruct epidwatch_config epidwatch_storage)
target_compile_definitions(epidwatch_worker PRIVATE EPIDWATCH_VERSION="${PROJECT_VERSION}")
