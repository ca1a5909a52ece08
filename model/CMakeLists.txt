epidwatch_library(model PUBLIC epidwatch_volume nlohmann_json::nlohmann_json)
