"""The service on a real heart."""

from harness import Case
from outside_data import require_test_data


class VisibleHumanTest(Case):
    def test_the_visible_human_heart_beats_at_half_a_millimetre(self):
        heart = require_test_data("hearts/vh_female/labels_0p5mm.nii.gz")
        settings = ["anatomy.spacing_mm=0.5", "anatomy.labels.lv_wall=1,5", "anatomy.labels.rv_wall=2"]
        server = self.start_server(heart, *(word for setting in settings for word in ["--set", setting]))
        viewer = self.open_viewer(server)
        self.assertIn("at 0.5 mm", viewer.wait_for_message("subject").summary)
        viewer.wait_for_message("frame", lambda frame: frame.time_ms >= 50)
        self.assertGreater(len({frame.jpeg for frame in viewer.frames}), 5)
        self.assertGreater(max(abs(value) for lead in server.call("GetTraces").ecg for value in lead.values_mv), 0.2)
