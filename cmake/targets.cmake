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
  add_library(epidwatch_${name} STATIC ${sources})
  target_link_libraries(epidwatch_${name} ${ARGN})
endfunction()
