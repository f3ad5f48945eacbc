stockade_library(mcp stockade_egress)
set_source_files_properties(protocol.cc PROPERTIES
                            COMPILE_DEFINITIONS STOCKADE_VERSION="${PROJECT_VERSION}")
