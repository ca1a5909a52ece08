find_package(ZLIB REQUIRED)
epidwatch_library(volume PUBLIC fmt::fmt PRIVATE Threads::Threads ZLIB::ZLIB)
target_include_directories(epidwatch_volume PUBLIC ${PROJECT_SOURCE_DIR})
target_compile_definitions(epidwatch_volume PUBLIC EPIDWATCH_HAS_CUDA=$<BOOL:${EPIDWATCH_HAS_CUDA}>)
set_source_files_properties(distance.cc PROPERTIES COMPILE_OPTIONS -fopenmp-simd) # Its pragma, with no OpenMP library.
