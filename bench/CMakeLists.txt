epidwatch_sources(sources ${CMAKE_CURRENT_SOURCE_DIR})
add_executable(epidwatch_bench EXCLUDE_FROM_ALL ${sources})
target_link_libraries(epidwatch_bench PRIVATE epidwatch_gamma epidwatch_dicom)
# The baseline gets every instruction that this machine has.
set_source_files_properties(sampled.cc PROPERTIES COMPILE_OPTIONS "-O3;-march=native;-ffp-contract=fast")
