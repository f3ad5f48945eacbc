# An installation has two components. `runtime` is all that a wheel holds, and needs only glibc.
# `development` is the C++ API. The folders are fixed, because the programs find each other by them.

include(CMakePackageConfigHelpers)

set(runtime DESTINATION lib/stockade COMPONENT runtime)
install(TARGETS stockade RUNTIME DESTINATION bin COMPONENT runtime)
install(TARGETS stockade-worker stockade-jail stockade-vm stockade-init RUNTIME ${runtime})
foreach(name libwasmtime.so libseccomp.so.2 python.cwasm python.modules javascript.cwasm
             library.pack)
  install(FILES ${STOCKADE_RUNTIME_DIR}/${name} ${runtime})
endforeach()
install(DIRECTORY ${STOCKADE_RUNTIME_DIR}/guest ${runtime} USE_SOURCE_PERMISSIONS
        PATTERN __pycache__ EXCLUDE)

# Wasmtime needs libgcc_s. The worker's RPATH serves its libraries' needs too; a RUNPATH would not.
execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libgcc_s.so.1
                OUTPUT_VARIABLE libgcc OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
file(REAL_PATH ${libgcc} libgcc)
install(FILES ${libgcc} RENAME libgcc_s.so.1 ${runtime})
target_link_options(stockade-worker PRIVATE -Wl,--disable-new-dtags)

# The notices of all that is linked or bundled: first the guests' and Wasmtime's, then those that
# the system's packages come with.
set(licences ${PROJECT_BINARY_DIR}/licences)
add_custom_command(OUTPUT licences.stamp
                   COMMAND ${guest_tools} --licences ${licences}
                   COMMAND ${CMAKE_COMMAND} -E touch licences.stamp
                   DEPENDS ${guest_tool_sources}
                   COMMENT "Collecting licence notices"
                   VERBATIM)
add_custom_target(stockade_licences ALL DEPENDS licences.stamp)
add_dependencies(stockade_licences stockade_guests)
add_dependencies(stockade_all stockade_licences)
install(DIRECTORY ${licences} ${runtime})
install(FILES LICENSE DESTINATION lib/stockade/licences/stockade COMPONENT runtime)

function(stockade_install_notice name pattern)
  file(GLOB found /usr/share/${pattern})
  if(found)
    list(GET found -1 notice)
    file(REAL_PATH ${notice} notice)
    install(FILES ${notice} DESTINATION lib/stockade/licences/${name} COMPONENT runtime)
  elseif(NOT ARGN STREQUAL "OPTIONAL")
    message(WARNING "No licence notice was found for ${name}: add it before you pass this build on")
  endif()
endfunction()

stockade_install_notice(abseil doc/libabsl-dev/copyright OPTIONAL)
stockade_install_notice(boost doc/libboost1.*[0-9]-dev/copyright)
stockade_install_notice(cli11 doc/libcli11-dev/copyright)
stockade_install_notice(gcc doc/libgcc-s1/copyright)
stockade_install_notice(gcc common-licenses/GPL-3)
stockade_install_notice(glibc doc/libc6/copyright)
stockade_install_notice(glibc common-licenses/LGPL-2.1)
stockade_install_notice(libarchive doc/libarchive-dev/copyright)
stockade_install_notice(libpg_query doc/libpg-query-dev/copyright)
stockade_install_notice(libseccomp doc/libseccomp2/copyright)
stockade_install_notice(libseccomp common-licenses/LGPL-2.1)
stockade_install_notice(nlohmann-json doc/nlohmann-json3-dev/copyright)
stockade_install_notice(openssl doc/libssl-dev/copyright)
stockade_install_notice(re2 doc/libre2-dev/copyright)
stockade_install_notice(tomlplusplus doc/libtomlplusplus-dev/copyright)
stockade_install_notice(xz doc/liblzma-dev/copyright)
stockade_install_notice(zlib doc/zlib1g-dev/copyright)
stockade_install_notice(zstd doc/libzstd-dev/copyright)

set(package DESTINATION lib/cmake/stockade COMPONENT development)
install(TARGETS stockade_client EXPORT stockade LIBRARY DESTINATION lib COMPONENT development)
install(DIRECTORY include/stockade DESTINATION include COMPONENT development)
install(EXPORT stockade NAMESPACE stockade:: FILE stockadeConfig.cmake ${package})
write_basic_package_version_file(stockadeConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/stockadeConfigVersion.cmake ${package})
