find_path(CLI11_INCLUDE_DIR CLI/CLI.hpp REQUIRED)

stockade_library(cli stockade_server stockade_wasm_tier stockade_process_tier stockade_docker_tier
                 stockade_gvisor_tier stockade_microvm_tier stockade_selftest)
target_include_directories(stockade_cli SYSTEM PRIVATE ${CLI11_INCLUDE_DIR})
set_source_files_properties(command_line.cc PROPERTIES
                            COMPILE_DEFINITIONS STOCKADE_VERSION="${PROJECT_VERSION}")

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS bench_programs.py)
file(READ bench_programs.py programs)
file(CONFIGURE OUTPUT bench_programs.inc CONTENT "R\"python(@programs@)python\"\n" @ONLY)
file(GLOB scan_modules CONFIGURE_DEPENDS scan/*.py)
stockade_embed(scan_modules.inc ${scan_modules})
target_include_directories(stockade_cli PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

add_executable(stockade main.cc)
target_link_libraries(stockade PRIVATE stockade_cli)
target_link_options(stockade PRIVATE -static-libstdc++ -static-libgcc)
set_target_properties(stockade PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${STOCKADE_BIN_DIR})
