find_package(Boost 1.81 CONFIG REQUIRED)
find_package(DCMTK CONFIG REQUIRED)
find_package(OpenSSL REQUIRED)
epidwatch_library(intake PUBLIC epidwatch_config epidwatch_storage
                  PRIVATE epidwatch_alerts Boost::headers DCMTK::dcmnet DCMTK::dcmtls OpenSSL::SSL Threads::Threads)
