# Each folder here tests the library of the same name, as NAME_test.
find_package(GTest REQUIRED)
include(GoogleTest)

file(GLOB folders CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *)
foreach(name ${folders})
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.cc)
  if(sources AND TARGET stockade_${name})
    add_executable(${name}_test ${sources})
    target_compile_options(${name}_test PRIVATE -O0)
    target_include_directories(${name}_test PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
    target_link_libraries(${name}_test stockade_${name} GTest::gmock GTest::gtest_main)
    gtest_discover_tests(${name}_test DISCOVERY_MODE PRE_TEST)
  endif()
endforeach()
target_link_libraries(jail_test stockade_filter_rules)
target_compile_definitions(monitor_test PRIVATE
                           STOCKADE_TRACES="${CMAKE_CURRENT_SOURCE_DIR}/monitor/traces")
target_link_libraries(selftest_test stockade_cli)
