gheart_test(report LIBRARIES gheart_report glm::glm)
