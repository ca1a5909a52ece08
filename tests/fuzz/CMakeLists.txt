# A project of its own, since libFuzzer needs Clang. It compiles only the parsers. `./run soak` builds and runs it.
cmake_minimum_required(VERSION 3.25)
project(epidwatch_fuzz LANGUAGES C CXX)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
foreach(package fmt yaml-cpp DCMTK ZLIB nlohmann_json)
  find_package(${package} REQUIRED)
endforeach()

get_filename_component(root ../.. ABSOLUTE)
file(GLOB sources CONFIGURE_DEPENDS ${root}/config/*.cc ${root}/dicom/*.cc ${root}/model/*.cc ${root}/volume/*.cc)
list(FILTER sources EXCLUDE REGEX
     "/(write_dose|beam_model_text|view|log|markup|result|device|distance|footprint|margin|mask|outline|raster|resample|solid)\\.cc$")
add_executable(fuzz targets.cc mutate_attributes.cc ${root}/daemon/worker/describe.cc ${sources})
target_include_directories(fuzz PRIVATE ${root})
target_compile_definitions(fuzz PRIVATE EPIDWATCH_HAS_CUDA=0 _GLIBCXX_ASSERTIONS)
set(sanitizers -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
target_compile_options(fuzz PRIVATE ${sanitizers} -O1 -gline-tables-only -ffunction-sections)
# Coverage of the JSON library or of the mutator would only mislead the search.
set_source_files_properties(${root}/model/serial.cc mutate_attributes.cc PROPERTIES COMPILE_OPTIONS -fno-sanitize=all)
target_link_options(fuzz PRIVATE ${sanitizers} LINKER:--gc-sections)
target_link_libraries(fuzz PRIVATE fmt::fmt DCMTK::dcmdata DCMTK::dcmjpeg ZLIB::ZLIB crypto
                      $<IF:$<TARGET_EXISTS:yaml-cpp::yaml-cpp>,yaml-cpp::yaml-cpp,yaml-cpp>)
