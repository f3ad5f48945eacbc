# Turns whatever is missing into one line that names the fix. It runs before project(), which would
# otherwise be the first to fail where there is no compiler.

option(STOCKADE_CHECK_PREREQUISITES "Look for the system packages that the build needs" ON)

if(STOCKADE_CHECK_PREREQUISITES AND NOT STOCKADE_PREREQUISITES_FOUND)
  execute_process(COMMAND sh ${CMAKE_CURRENT_LIST_DIR}/../tools/prerequisites.sh check build
                  RESULT_VARIABLE failed ERROR_VARIABLE fix)
  if(failed)
    # CMake wraps a message unless it is indented.
    message(FATAL_ERROR " ${fix}")
  endif()
  set(STOCKADE_PREREQUISITES_FOUND ON CACHE INTERNAL "")
endif()
