find_package(CURL REQUIRED)
epidwatch_library(alerts PUBLIC epidwatch_config epidwatch_storage
                  PRIVATE CURL::libcurl PkgConfig::sodium)
