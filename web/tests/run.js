// Usage: node run.js FILE [NAME_PATTERN]
// Runs the node:test cases in FILE, and exits with a code that CTest can report. An empty selection fails. If no
// case fails and any is skipped, the exit code is SKIP_EXIT_CODE.
import { resolve } from "node:path";
import { run } from "node:test";
import { spec } from "node:test/reporters";

// GHEART_SKIP_EXIT_CODE in cmake/Targets.cmake.
const SKIP_EXIT_CODE = 77;

const [file, ...testNamePatterns] = process.argv.slice(2);
const events = run({ files: [resolve(file)], testNamePatterns });

// The summary of the whole run counts a file without cases as one pass, so only the file's own summary is used.
let fileCounts = { tests: 0, skipped: 0, todo: 0 };
events.on("test:summary", (summary) => {
  if (summary.file) fileCounts = summary.counts;
  else if (!summary.success) process.exitCode = 1;
  else if (fileCounts.skipped + fileCounts.todo > 0) process.exitCode = SKIP_EXIT_CODE;
  else if (fileCounts.tests === 0) {
    console.error("FAILED: the arguments select no test");
    process.exitCode = 1;
  }
});
events.compose(spec).pipe(process.stdout);
