gheart_library(sweep PUBLIC gheart_recording)
