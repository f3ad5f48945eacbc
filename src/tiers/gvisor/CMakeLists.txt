stockade_library(gvisor_tier stockade_linux_tiers)

add_executable(stockade-enter main.cc)
target_link_libraries(stockade-enter PRIVATE stockade_jail)
target_link_options(stockade-enter PRIVATE -static -s)
set_target_properties(stockade-enter PROPERTIES
                      RUNTIME_OUTPUT_DIRECTORY ${STOCKADE_RUNTIME_DIR}/guest/bin)
add_dependencies(stockade_all stockade-enter)
