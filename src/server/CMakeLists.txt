stockade_library(server stockade_serve stockade_http)
file(GLOB dialects CONFIGURE_DEPENDS */*.cc)
target_sources(stockade_server PRIVATE ${dialects})

file(GLOB assets CONFIGURE_DEPENDS assets/*.*)
stockade_embed(assets.inc ${assets})
target_include_directories(stockade_server PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
