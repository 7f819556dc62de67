"""`gheart activate` on a real atrium."""

from outside_data import require_test_data
from test_eikonal import ActivationCase


class AtriumTest(ActivationCase):
    def test_an_atrium_conducts_within_its_velocity_bounds_and_symmetrically(self):
        atrium = require_test_data("hearts/rodero01/la_endo.vtk")

        def format_source_option(point):
            return "--source=" + ",".join(map(str, point))

        hint = self.run_gheart("activate", atrium, "--source=9999,0,0", "-o", "a.vtp", expected_status=2).stderr
        source_option = format_source_option(hint.rsplit("[", 1)[1].split("]")[0].split(", "))
        points_mm, times_ms, stderr = self.activate(atrium, source_option, "--velocity=1,0.4")
        distances_mm = self.activate(atrium, source_option, "--velocity=1")[1]
        self.assertIn("following the file's fibres", stderr)
        self.assertTrue((times_ms >= 0.98 * distances_mm).all() and (times_ms <= 1.02 * distances_mm / 0.4).all())
        reverse_times_ms = self.activate(
            atrium, format_source_option(points_mm[times_ms.argmax()]), "--velocity=1,0.4"
        )[1]
        self.assertAlmostEqual(reverse_times_ms[times_ms.argmin()] / times_ms.max(), 1, delta=0.03)
