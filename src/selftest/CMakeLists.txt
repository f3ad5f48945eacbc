stockade_library(selftest stockade_sandbox Threads::Threads)

foreach(name probes tool_probe)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${name}.py)
  file(READ ${name}.py source)
  file(CONFIGURE OUTPUT ${name}.inc CONTENT "R\"python(@source@)python\"\n" @ONLY)
endforeach()
target_include_directories(stockade_selftest PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
