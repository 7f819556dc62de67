"""Surfaces over gRPC."""

import numpy
from harness import PACED_SHEET, SMALL_IMAGE_SIZE, Case

STL_TRIANGLE = [("normal", "3f4"), ("vertices", "(3,3)f4"), ("_", "u2")]


class MeshTest(Case):
    def test_a_threshold_changes_the_image_and_the_exported_mesh(self):
        server = self.start_server(self.write_file("sheet.toml", PACED_SHEET))
        self.open_viewer(server).wait_for_message("status", lambda status: status.last_ms >= 10)

        def export_triangles(time_ms, **surface):
            file = server.call("Export", mesh={"surface": surface, "time_ms": time_ms})
            self.assertEqual((file.name, file.content_type), ("surface.stl", "model/stl"))
            return numpy.frombuffer(server.download(file), STL_TRIANGLE, offset=84)

        volumes = [
            numpy.linalg.det(export_triangles(time_ms, iso_value=-20)["vertices"]).sum() / 6 for time_ms in (6, 10)
        ]
        self.assertTrue(0 < volumes[0] < volumes[1], volumes)
        file = server.call("Export", mesh={"surface": {"channel": "anatomy", "colour_by": "voltage"}, "format": "ply"})
        self.assertIn(b"property float voltage", file.data)

        def render_image(iso_value):
            view = {"preset": "mesh", "surfaces": [{"iso_value": iso_value}]}
            return server.call("Draw", shot={"view": view, "size": SMALL_IMAGE_SIZE, "time_ms": 10}).data

        self.assertEqual(len({render_image(-100), render_image(-20), render_image(500)}), 3)
        for mesh, message in (
            ({"surface": {"iso_value": 500}}, "no surface at 500 mV"),
            ({"format": "x/y.stl"}, "mesh.format"),
            ({"format": "vtp", "values": ["nothing"]}, "mesh.values"),
        ):
            with self.assertRaisesRegex(Exception, f"(?s)INVALID_ARGUMENT.*{message}"):
                server.call("Export", mesh=mesh)
