# What the worker needs beside it: Wasmtime, libseccomp and the guests.

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter)
set(guest_tools ${CMAKE_COMMAND} -E chdir ${PROJECT_SOURCE_DIR} ${Python_EXECUTABLE} -m tools.guests)
file(GLOB_RECURSE guest_tool_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/tools/guests/*.py)

set(wasmtime_folder ${PROJECT_BINARY_DIR}/wasmtime)
execute_process(COMMAND ${guest_tools} --wasmtime ${wasmtime_folder}
                RESULT_VARIABLE failed ERROR_VARIABLE fix)
if(failed)
  message(FATAL_ERROR " ${fix}")
endif()
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/pyproject.toml)

# Copies a shared library to the runtime folder, and links to that copy.
function(stockade_bundle target source name)
  file(MAKE_DIRECTORY ${STOCKADE_RUNTIME_DIR})
  file(REAL_PATH ${source} source)
  file(COPY_FILE ${source} ${STOCKADE_RUNTIME_DIR}/${name} ONLY_IF_DIFFERENT)
  add_library(${target} SHARED IMPORTED GLOBAL)
  set_target_properties(${target} PROPERTIES IMPORTED_LOCATION ${STOCKADE_RUNTIME_DIR}/${name})
endfunction()

stockade_bundle(wasmtime ${wasmtime_folder}/lib/libwasmtime.so libwasmtime.so)
set_target_properties(wasmtime PROPERTIES IMPORTED_NO_SONAME ON
                      INTERFACE_INCLUDE_DIRECTORIES ${wasmtime_folder}/include)

# It is under the LGPL, so it stays a shared object that users can replace.
find_library(SECCOMP_LIBRARY libseccomp.so REQUIRED)
stockade_bundle(seccomp_library ${SECCOMP_LIBRARY} libseccomp.so.2)

# The guests' own cache decides what to rebuild, and leaves an unchanged file alone.
file(GLOB_RECURSE guest_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/guests/*)
list(FILTER guest_sources EXCLUDE REGEX "__pycache__")
set(guests python.cwasm python.modules javascript.cwasm library.pack)
list(TRANSFORM guests PREPEND ${STOCKADE_RUNTIME_DIR}/)
add_custom_command(
  OUTPUT guests.stamp
  BYPRODUCTS ${guests}
  COMMAND ${guest_tools} --out ${STOCKADE_RUNTIME_DIR}
  COMMAND ${CMAKE_COMMAND} -E touch guests.stamp
  DEPENDS ${guest_sources} ${guest_tool_sources} ${PROJECT_SOURCE_DIR}/python/stockade/_values.py
          ${wasmtime_folder}/lib/libwasmtime.so
  COMMENT "Building the WebAssembly guests (minutes, the first time)"
  VERBATIM)
add_custom_target(stockade_guests ALL DEPENDS guests.stamp)
