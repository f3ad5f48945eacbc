# The filter is compiled once, here, so that a sandbox's start needs neither libseccomp nor its time.
add_library(stockade_filter_rules STATIC filter/rules.cc)
target_include_directories(stockade_filter_rules PUBLIC ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(stockade_filter_rules PUBLIC seccomp_library)
add_executable(stockade_compile_filter filter/compile.cc)
target_link_libraries(stockade_compile_filter PRIVATE stockade_filter_rules)
add_custom_command(OUTPUT program.cc COMMAND stockade_compile_filter program.cc
                   DEPENDS stockade_compile_filter VERBATIM)

stockade_library(jail stockade_meter)
target_sources(stockade_jail PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/program.cc)

add_executable(stockade-jail main.cc)
target_link_libraries(stockade-jail PRIVATE stockade_jail)
# It starts once for each sandbox, and the dynamic loader would add half a millisecond.
target_link_options(stockade-jail PRIVATE -static-pie)
set_target_properties(stockade-jail PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${STOCKADE_RUNTIME_DIR})
add_dependencies(stockade_all stockade-jail)
