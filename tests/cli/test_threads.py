"""--threads limits every parallel region of a command."""

import os
import re

from support import Case


class ThreadsTest(Case):
    def get_max_team_size(self, *arguments):
        """OpenMP prints one line per thread whenever the size of a team changes."""
        environment = os.environ | {
            "OMP_NUM_THREADS": "4", "OMP_DISPLAY_AFFINITY": "true", "OMP_AFFINITY_FORMAT": "team of %N"
        }
        result = self.run_gheart(*arguments, env=environment)
        return max(map(int, re.findall(r"team of (\d+)", result.stdout + result.stderr)), default=1)

    def test_run_and_report_use_the_requested_thread_count(self):
        for count in (1, 3):
            arguments = ["run", "strip.toml", "-o", f"run{count}", "--set", "duration_ms=20", "--threads", count]
            self.assertEqual(self.get_max_team_size(*arguments), count)
