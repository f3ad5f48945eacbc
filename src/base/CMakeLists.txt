find_package(nlohmann_json REQUIRED)
stockade_library(base Threads::Threads)
target_link_libraries(stockade_base PRIVATE nlohmann_json::nlohmann_json)
