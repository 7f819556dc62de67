gheart_test(base LIBRARIES gheart_base spdlog::spdlog)
