"""The viewport tools and display labels that the server describes."""

from harness import SharedServerCase, api

LIVE, RECORDING, IMAGE = api.SessionEntry.LIVE, api.SessionEntry.RECORDING, api.SessionEntry.IMAGE
CELLS_MM = [{"x": 4, "y": 8}, {"x": 12, "y": 8}]


class ToolTest(SharedServerCase):
    def get_tools(self, **options):
        return {tool.id: tool for tool in self.join(**options).wait_for_message("subject").tools}

    def use_tool(self, tool_id, cells_mm=CELLS_MM, **fields):
        return self.call("Steer", tool_use={"tool_id": tool_id, "cells_mm": cells_mm, **fields})

    def test_tools_have_unique_shortcuts_and_state_their_availability(self):
        tools = self.get_tools()
        self.assertEqual(list(tools), ["inspect", "stimulate", "probe", "ablate", "ischemia", "pace", "annotate"])
        self.assertEqual(len({tool.shortcut for tool in tools.values()}), len(tools))
        self.assertEqual([tool.id for tool in tools.values() if tool.is_default], ["stimulate"])
        for tool_id, min_role, session_kinds, excluded_phases in [
            ("inspect", api.ROLE_VIEW, [LIVE, RECORDING, IMAGE], []),
            ("ablate", api.ROLE_CONTROL, [LIVE], [api.Status.FAILED]),
            ("pace", api.ROLE_CONTROL, [LIVE, RECORDING], []),
            ("annotate", api.ROLE_CONTROL, [LIVE, RECORDING, IMAGE], []),
        ]:
            tool = tools[tool_id]
            self.assertEqual(tool.min_role, min_role)
            self.assertEqual(tool.session_kinds, session_kinds)
            self.assertEqual(tool.excluded_phases, excluded_phases)

    def test_radii_are_limited_by_the_subject_and_by_the_grid_spacing(self):
        # A subject whose radius is under 25 mm scales each tool's radius in proportion, to two significant digits.
        subject = self.join().wait_for_message("subject")
        self.assertLess(subject.radius_mm, 12.5)
        sheet_tools = {tool.id: tool for tool in subject.tools}
        self.assertEqual(sheet_tools["ischemia"].radius_mm, round(15 * subject.radius_mm / 25, 1))
        self.assertEqual(sheet_tools["ablate"].radius_mm, 2 * 0.5)
        self.assertFalse(sheet_tools["probe"].HasField("radius_mm"))
        large_sheet = "anatomy = { slab_mm = [60, 4, 0], spacing_mm = 0.5 }\ntissue.prepace_beats = 0"
        large_tools = self.get_tools(session=self.server.create_session(large_sheet))
        self.assertEqual([large_tools[name].radius_mm for name in ("stimulate", "ablate", "ischemia")], [3, 2, 15])

    def test_a_tool_use_is_logged_as_the_corresponding_event(self):
        self.join()
        sphere = self.use_tool("stimulate", radius_mm=1.5).stimulus.shape.sphere_mm
        self.assertEqual((sphere.center.x, sphere.radius), (4, 1.5))
        self.assertEqual(self.use_tool("probe").probe.position_mm.x, 4)
        ischemia = self.use_tool("ischemia", radius_mm=3).region
        self.assertEqual((ischemia.kind, ischemia.shape.sphere_mm.radius), ("ischemia", 3))
        line = self.use_tool("ablate", radius_mm=1).region
        self.assertEqual((line.kind, line.shape.radius_mm), ("lesion", 1))
        self.assertEqual([point.x for point in line.shape.line_mm], [4, 12])
        self.assertEqual(len(self.use_tool("ablate", [{"x": 8, "y": 3}], radius_mm=1).region.shape.points_mm), 1)

    def test_an_invalid_tool_use_is_rejected(self):
        for expected_message, arguments, fields in [
            ("tool_use.tool_id", ["unknown"], {}),
            ("tool_use.tool_id", ["inspect"], {}),
            ("tool_use.cells_mm", ["probe", []], {}),
            ("tool_use.radius_mm", ["ablate"], {}),
            ("radius", ["stimulate"], {"radius_mm": -1}),
        ]:
            self.assert_rpc_error("INVALID_ARGUMENT", expected_message, self.use_tool, *arguments, **fields)
        self.assert_rpc_error("INVALID_ARGUMENT", "not both", self.call, "Steer", event={"at_ms": 1}, tool_use={})

    def test_the_status_the_session_list_and_a_trial_have_display_labels(self):
        viewer = self.join()
        viewer.wait_for_message("status", lambda status: status.phase_label == "Running")
        self.assertEqual(self.call("Drive", running=False).phase_label, "Paused")
        saved = self.call("SaveSession", name="Saved")
        labels = {entry.id: entry.state_label for entry in self.server.call("ListSessions").sessions}
        self.assertEqual((labels[self.session], labels[saved.id]), ("Paused", "Recording"))
        trial = self.call("TryPacing", sites_mm=CELLS_MM[:1]).trial
        self.assertRegex(trial.summary, rf"100% active after {int(trial.total_activation_ms + 0.5)} ms$")
