find_library(PG_QUERY_STATIC_LIBRARY libpg_query.a REQUIRED)

stockade_library(postgres stockade_transport)
target_link_libraries(stockade_postgres PRIVATE ${PG_QUERY_STATIC_LIBRARY} ${CRYPTO_STATIC_LIBRARY})

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS harmless_functions.txt)
file(READ harmless_functions.txt harmless)
file(CONFIGURE OUTPUT harmless_functions.inc CONTENT "R\"list(@harmless@)list\"\n" @ONLY)
target_include_directories(stockade_postgres PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
