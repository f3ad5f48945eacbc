cmake_minimum_required(VERSION 3.22)
project(stockade VERSION 0.1.0 LANGUAGES CXX)

option(STOCKADE_TESTS "Build the C++ tests" ON)

include(cmake/Settings.cmake)

foreach(part base wire policy gate)
  if(EXISTS ${PROJECT_SOURCE_DIR}/src/${part}/CMakeLists.txt)
    add_subdirectory(src/${part})
  endif()
endforeach()

if(STOCKADE_TESTS)
  enable_testing()
  add_subdirectory(tests/unit)
endif()
