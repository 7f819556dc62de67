"""Corrupt input files that crash the libraries that parse them."""

from support import Case

VTU = """<VTKFile type="UnstructuredGrid" version="0.1"><UnstructuredGrid><Piece NumberOfPoints="4" NumberOfCells="{}">
<Points><DataArray type="Float32" NumberOfComponents="3" format="ascii">0 0 0 60 0 0 0 60 0 0 0 60</DataArray></Points>
<Cells><DataArray type="Int64" Name="connectivity" format="ascii">0 1 2 3</DataArray>
<DataArray type="Int64" Name="offsets" format="ascii">4</DataArray>
<DataArray type="UInt8" Name="types" format="ascii">10</DataArray></Cells></Piece></UnstructuredGrid></VTKFile>
"""


class CorruptInputTest(Case):
    def test_a_count_that_crashes_vtk_is_bad_input(self):
        (self.directory / "mesh.vtu").write_text(VTU.format(1))
        self.run_gheart("info", "mesh.vtu")
        (self.directory / "mesh.vtu").write_text(VTU.format(-1))
        self.assertIn("corrupt", self.run_gheart("info", "mesh.vtu", expected_status=2).stderr)
