# Compiler settings, and the one way in which a folder of src/ becomes a library.

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

find_program(CCACHE ccache)
if(CCACHE)
  # With a base folder, another checkout (pip's, or CI's) finds the same entries. ccache also
  # hashes LC_CTYPE, which pip's Python sets where there is no locale.
  set(CMAKE_CXX_COMPILER_LAUNCHER env -u LC_CTYPE CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} ${CCACHE})
endif()

# Bounds checks stay on in release builds. g++ 12 raises -Wrestrict falsely on std::string.
add_compile_definitions(_GLIBCXX_ASSERTIONS)
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers
                    $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict> -fstack-protector-strong
                    -ffunction-sections)
add_link_options(-Wl,--gc-sections,-z,relro,-z,now)

# Only for the tests and the supervisor: the static and the jailed programs cannot be sanitized.
if(STOCKADE_SANITIZE)
  set(sanitizers_address address,undefined,fuzzer-no-link)
  set(sanitizers_thread thread)
  set(CMAKE_CXX_FLAGS_RELEASE "-O1 -gline-tables-only -fno-omit-frame-pointer")
  add_compile_options(-fsanitize=${sanitizers_${STOCKADE_SANITIZE}} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${sanitizers_${STOCKADE_SANITIZE}})
endif()

find_package(Threads REQUIRED)

# The build folder has the layout of an installation, so that programs find each other in both.
set(STOCKADE_BIN_DIR ${PROJECT_BINARY_DIR}/bin)
set(STOCKADE_RUNTIME_DIR ${PROJECT_BINARY_DIR}/lib/stockade)

# Makes stockade_NAME from the current folder's sources but main.cc, linked to the other arguments.
function(stockade_library name)
  file(GLOB sources CONFIGURE_DEPENDS *.cc)
  list(FILTER sources EXCLUDE REGEX "/main\\.cc$")
  add_library(stockade_${name} STATIC ${sources})
  target_include_directories(stockade_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(stockade_${name} PUBLIC ${ARGN})
endfunction()

# Writes a file to include, with a {name, text} pair for each of the other arguments' files.
function(stockade_embed output)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${ARGN})
  set(pairs "")
  foreach(path IN LISTS ARGN)
    cmake_path(GET path FILENAME name)
    file(READ ${path} text)
    string(APPEND pairs "{\"${name}\", R\"embedded(${text})embedded\"},\n")
  endforeach()
  file(CONFIGURE OUTPUT ${output} CONTENT "@pairs@" @ONLY)
endfunction()
