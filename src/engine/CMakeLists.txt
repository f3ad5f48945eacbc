stockade_library(engine stockade_base)
target_include_directories(stockade_engine SYSTEM PRIVATE ${BOOST_INCLUDE_DIR})
