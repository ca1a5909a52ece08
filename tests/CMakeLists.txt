find_package(GTest REQUIRED)
include(GoogleTest)

# One program per folder: tests/NAME tests the library epidwatch_NAME.
foreach(name volume gamma reconstruct dicom config storage course worker review)
  epidwatch_sources(sources ${CMAKE_CURRENT_SOURCE_DIR}/${name})
  if(sources AND TARGET epidwatch_${name})
    add_executable(${name}_test ${sources})
    set_target_properties(${name}_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
    target_link_libraries(${name}_test PRIVATE epidwatch_${name} GTest::gmock GTest::gtest_main)
    target_compile_options(${name}_test PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-Og>)
    gtest_discover_tests(${name}_test DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60)
  endif()
endforeach()
# Matching is also tested through what is stored of it.
target_link_libraries(course_test PRIVATE epidwatch_daemon)
