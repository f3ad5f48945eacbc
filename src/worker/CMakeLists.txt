add_subdirectory(fs)

stockade_library(worker stockade_fs)
target_link_libraries(stockade_worker PRIVATE wasmtime seccomp_library)

add_executable(stockade-worker main.cc)
target_link_libraries(stockade-worker stockade_worker)
target_link_options(stockade-worker PRIVATE -static-libstdc++ -static-libgcc)
set_target_properties(stockade-worker PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${STOCKADE_RUNTIME_DIR}
                      BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "$ORIGIN")
