stockade_library(environment stockade_engine stockade_image)

# What the host's Python runs for us.
file(GLOB scripts CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/scripts scripts/*.py)
foreach(name ${scripts})
  set(copy ${STOCKADE_RUNTIME_DIR}/environment/${name})
  add_custom_command(OUTPUT ${copy}
                     COMMAND ${CMAKE_COMMAND} -E copy ${CMAKE_CURRENT_SOURCE_DIR}/scripts/${name} ${copy}
                     DEPENDS scripts/${name}
                     VERBATIM)
  list(APPEND copies ${copy})
endforeach()
add_custom_target(stockade_environment_scripts ALL DEPENDS ${copies})
add_dependencies(stockade_all stockade_environment_scripts)
install(FILES ${copies} DESTINATION lib/stockade/environment COMPONENT runtime)
