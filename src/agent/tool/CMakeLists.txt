stockade_library(tool stockade_agent)
