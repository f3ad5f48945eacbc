# The public C++ API. It talks to `stockade supervise`, so it holds none of the trusted code.
file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(stockade_client SHARED ${sources})
target_include_directories(stockade_client PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                                  $<INSTALL_INTERFACE:include>)
target_compile_features(stockade_client PUBLIC cxx_std_20)
target_link_libraries(stockade_client PRIVATE stockade_wire)
# Its reader thread lasts as long as the process, so dlclose must leave the code in place.
target_link_options(stockade_client PRIVATE -Wl,-z,nodelete,--exclude-libs,ALL
                    $<$<NOT:$<BOOL:${STOCKADE_SANITIZE}>>:-Wl,-z,defs>)
set_target_properties(stockade_client PROPERTIES
                      OUTPUT_NAME stockade EXPORT_NAME stockade
                      SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
