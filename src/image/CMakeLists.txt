# Only the readers that tar_reader.cc names are linked in.
find_library(ARCHIVE_STATIC_LIBRARY libarchive.a REQUIRED)
find_library(LZMA_STATIC_LIBRARY liblzma.a REQUIRED)
find_library(ZLIB_STATIC_LIBRARY libz.a REQUIRED)
find_library(ZSTD_STATIC_LIBRARY libzstd.a REQUIRED)

stockade_library(image stockade_gate)
target_link_libraries(stockade_image PRIVATE ${ARCHIVE_STATIC_LIBRARY} ${LZMA_STATIC_LIBRARY}
                                             ${ZLIB_STATIC_LIBRARY} ${ZSTD_STATIC_LIBRARY})

add_executable(stockade-unpack main.cc)
target_link_libraries(stockade-unpack PRIVATE stockade_image)
target_link_options(stockade-unpack PRIVATE -static-libstdc++ -static-libgcc)
set_target_properties(stockade-unpack PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${STOCKADE_RUNTIME_DIR})
add_dependencies(stockade_all stockade-unpack)
install(TARGETS stockade-unpack RUNTIME DESTINATION lib/stockade COMPONENT runtime)
