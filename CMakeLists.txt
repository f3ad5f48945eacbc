cmake_minimum_required(VERSION 3.22)
include(cmake/Prerequisites.cmake)
project(stockade VERSION 0.1.0 LANGUAGES CXX)

option(STOCKADE_TESTS "Build the C++ tests" ON)
set(STOCKADE_SANITIZE "" CACHE STRING "address (with UBSan and the fuzzers) or thread; needs clang")

include(cmake/Settings.cmake)
include(cmake/Runtime.cmake)

# All that it takes to run code.
add_custom_target(stockade_all)

foreach(part base wire meter policy monitor gate egress mcp sandbox image engine environment tiers/wasm tiers/linux tiers/process tiers/docker tiers/gvisor serve http server worker agent
             jail vm vm_init tiers/microvm selftest cli client)
  add_subdirectory(src/${part})
endforeach()
add_dependencies(stockade_all stockade stockade-worker stockade_guests)

include(cmake/Install.cmake)

if(STOCKADE_TESTS)
  enable_testing()
  add_subdirectory(tests/unit)
endif()
if(STOCKADE_SANITIZE STREQUAL "address")
  add_subdirectory(tests/fuzz)
endif()
