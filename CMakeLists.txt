cmake_minimum_required(VERSION 3.22)
include(cmake/Prerequisites.cmake)
project(stockade VERSION 0.1.0 LANGUAGES CXX)

option(STOCKADE_TESTS "Build the C++ tests" ON)

include(cmake/Settings.cmake)
include(cmake/Runtime.cmake)

foreach(part base wire policy gate sandbox tiers/wasm serve worker cli client)
  add_subdirectory(src/${part})
endforeach()

# All that it takes to run code.
add_custom_target(stockade_all)
add_dependencies(stockade_all stockade stockade-worker stockade_guests)

include(cmake/Install.cmake)

if(STOCKADE_TESTS)
  enable_testing()
  add_subdirectory(tests/unit)
endif()
