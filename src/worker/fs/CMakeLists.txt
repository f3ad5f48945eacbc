stockade_library(fs stockade_wire)
