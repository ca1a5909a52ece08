cmake_minimum_required(VERSION 3.25)
project(epidwatch VERSION 0.1.0 LANGUAGES C CXX)

option(EPIDWATCH_CUDA "Build the CUDA path if nvcc is found" ON)
option(EPIDWATCH_TESTS "Build the tests" ON)
option(EPIDWATCH_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(EPIDWATCH_WERROR "Treat compiler warnings as errors" OFF)

include(cmake/toolchain.cmake)
include(cmake/targets.cmake)

find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)

foreach(folder volume model gamma reconstruct dicom config storage daemon bench)
  if(EXISTS ${PROJECT_SOURCE_DIR}/${folder}/CMakeLists.txt)
    add_subdirectory(${folder})
  endif()
endforeach()

include(cmake/install.cmake)

if(EPIDWATCH_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
