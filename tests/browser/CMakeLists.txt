# The scripts are in web/tests, beside the packages that they import.
gheart_add_node_test(browser page.test.js)
gheart_add_node_test(browser_vectors client-vectors.test.js)
gheart_add_node_test(browser_full jobs.test.js)
gheart_add_node_test(browser_workbench_full workbench.test.js)
