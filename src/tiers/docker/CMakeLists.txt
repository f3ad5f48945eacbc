add_subdirectory(keeper)
stockade_library(docker_tier stockade_linux_tiers stockade_docker_keeper)

# Static: the keeper starts once for each sandbox, and the entry runs in any image.
add_executable(stockade-docker keeper/main.cc)
target_link_libraries(stockade-docker PRIVATE stockade_docker_keeper)
target_link_options(stockade-docker PRIVATE -static-pie)
add_executable(stockade-entry entry/main.cc)
target_link_libraries(stockade-entry PRIVATE stockade_jail)
target_link_options(stockade-entry PRIVATE -static -s)

set(programs stockade-docker stockade-entry)
set_target_properties(${programs} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${STOCKADE_RUNTIME_DIR})
add_dependencies(stockade_all ${programs})
install(TARGETS ${programs} RUNTIME DESTINATION lib/stockade COMPONENT runtime)
