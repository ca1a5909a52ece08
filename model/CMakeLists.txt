find_package(spdlog REQUIRED)
pkg_check_modules(sodium REQUIRED IMPORTED_TARGET GLOBAL libsodium)
epidwatch_library(model PUBLIC epidwatch_volume nlohmann_json::nlohmann_json PRIVATE PkgConfig::sodium spdlog::spdlog)
set_source_files_properties(serial.cc PROPERTIES COMPILE_OPTIONS $<IF:$<BOOL:${EPIDWATCH_SANITIZE}>,-O0,-O1>) # Slow to compile.
