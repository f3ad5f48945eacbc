stockade_library(wire stockade_base)
