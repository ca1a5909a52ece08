find_package(Boost 1.81 CONFIG REQUIRED)
find_package(OpenSSL REQUIRED)
pkg_check_modules(pango REQUIRED IMPORTED_TARGET pangocairo)
epidwatch_library(review PUBLIC epidwatch_alerts
                  PRIVATE epidwatch_worker Boost::headers OpenSSL::SSL CURL::libcurl PkgConfig::pango PkgConfig::sodium)
set_source_files_properties(site/http.cc PROPERTIES COMPILE_OPTIONS ${slow_to_compile})

# Each file of web/ is embedded, and "embedded/web_files.inc" lists them all by name.
file(GLOB web_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/web web/*)
foreach(file ${web_files})
  string(MAKE_C_IDENTIFIER web_${file} name)
  epidwatch_embed(epidwatch_review ${name} web/${file})
  string(APPEND includes "#include \"embedded/${name}.h\"\n")
  string(APPEND entries "{\"${file}\", epidwatch::embedded::${name}},\n")
endforeach()
file(CONFIGURE OUTPUT generated/embedded/web_files.inc
     CONTENT "${includes}static const std::map<std::string_view, std::string_view> web_files{\n${entries}};\n")
