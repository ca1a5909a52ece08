pkg_check_modules(systemd REQUIRED IMPORTED_TARGET libsystemd)
pkg_check_modules(sodium REQUIRED IMPORTED_TARGET libsodium)

foreach(folder course worker alerts review intake cli)
  add_subdirectory(${folder})
endforeach()

# This folder's own files join its subfolders into the pipeline and the service.
file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(epidwatch_daemon STATIC ${sources})
target_link_libraries(epidwatch_daemon PUBLIC epidwatch_course epidwatch_worker epidwatch_review
                      PRIVATE epidwatch_intake PkgConfig::systemd)
