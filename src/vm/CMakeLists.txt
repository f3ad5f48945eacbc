stockade_library(vm stockade_environment stockade_jail)

add_executable(stockade-vm main.cc)
target_link_libraries(stockade-vm PRIVATE stockade_vm)
target_link_options(stockade-vm PRIVATE -static-libstdc++ -static-libgcc)
set_target_properties(stockade-vm PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${STOCKADE_RUNTIME_DIR})
add_dependencies(stockade_all stockade-vm)
