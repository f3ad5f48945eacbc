stockade_library(agent stockade_meter stockade_wire)
target_sources(stockade_agent PRIVATE tool/flags.cc tool/help.cc tool/schema_view.cc)
set(guest ${STOCKADE_RUNTIME_DIR}/guest)

# Static, since they run in any image.
add_executable(stockade-agent main.cc)
add_executable(stockade-tool tool/main.cc)
set_target_properties(stockade-tool PROPERTIES OUTPUT_NAME tool)
foreach(program stockade-agent stockade-tool)
  target_link_libraries(${program} stockade_agent)
  target_link_options(${program} PRIVATE -static -s)
  set_target_properties(${program} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${guest}/bin)
endforeach()

# Position-independent, to keep clear of the addresses at which a Python is linked.
add_executable(stockade-thaw thaw/main.cc)
target_link_libraries(stockade-thaw stockade_base)
target_link_options(stockade-thaw PRIVATE -static-pie -s)
set_target_properties(stockade-thaw PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${guest}/bin)

foreach(script main.sh runner.sh leave.sh)
  set(source ${PROJECT_SOURCE_DIR}/guests/shell/${script})
  add_custom_command(OUTPUT ${guest}/shell/${script} DEPENDS ${source} VERBATIM
                     COMMAND ${CMAKE_COMMAND} -E copy ${source} ${guest}/shell/${script})
  list(APPEND scripts ${guest}/shell/${script})
endforeach()
add_custom_target(stockade_shell ALL DEPENDS ${scripts})
add_dependencies(stockade_all stockade-agent stockade-tool stockade-thaw stockade_shell)
