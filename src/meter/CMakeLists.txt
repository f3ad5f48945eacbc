stockade_library(meter stockade_base Threads::Threads)
