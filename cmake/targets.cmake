# The .cc files of a folder and its subfolders, with the .cu files in a CUDA build.
function(epidwatch_sources result folder)
  set(patterns ${folder}/*.cc)
  if(EPIDWATCH_HAS_CUDA)
    list(APPEND patterns ${folder}/*.cu)
  endif()
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${patterns})
  set(${result} ${sources} PARENT_SCOPE)
endfunction()

# epidwatch_library(NAME [PUBLIC libraries...] [PRIVATE libraries...]): the current folder as target epidwatch_NAME.
function(epidwatch_library name)
  epidwatch_sources(sources ${CMAKE_CURRENT_SOURCE_DIR})
  if(NOT sources)
    return()
  endif()
  add_library(epidwatch_${name} STATIC ${sources})
  target_link_libraries(epidwatch_${name} ${ARGN})
endfunction()

# epidwatch_embed(TARGET NAME FILE): in TARGET, `#include "embedded/NAME.h"` gives the file's text as the
# std::string_view epidwatch::embedded::NAME.
function(epidwatch_embed target name file)
  get_filename_component(file ${file} ABSOLUTE)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  file(READ ${file} text)
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/generated)
  configure_file(${PROJECT_SOURCE_DIR}/cmake/embedded.h.in ${folder}/embedded/${name}.h @ONLY)
  target_include_directories(${target} SYSTEM PRIVATE ${folder})
endfunction()
