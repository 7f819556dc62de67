"""Writes an archive of fixtures with a release's binary: GHEART=BINARY make_fixtures.py NAME.tar.xz

An existing archive is never regenerated. Add one when a stored format changes.
"""

import contextlib
import json
import os
import shutil
import sys
import tarfile
import tempfile
from pathlib import Path

import nibabel
import numpy
from operations import EXPORTS, Viewer, export_run, render_run, resume_run, run_gheart, start_server

HEART_SCENARIO = """duration_ms = 400
[anatomy]
labels = { lv_wall = 1, rv_wall = 2 }
spacing_mm = 2
[tissue]
prepace_beats = 0
[record]
every_ms = 10
[[stimuli]]
box_mm = [[-20, -20, 0], [0, 0, 8]]
[[probes]]
name = "base"
position_mm = [-2, -4, 60]
"""
STRIP_SCENARIO = """duration_ms = 20
[anatomy]
slab_mm = [6, 1, 0]
spacing_mm = 0.5
[tissue]
prepace_beats = 0
[[stimuli]]
box_mm = [[0, 0, 0], [1.5, 1, 0]]
[[probes]]
name = "far"
position_mm = [6, 0, 0]
"""
BLOCK_SCENARIO = """duration_ms = 10
[anatomy]
file = "block.nii"
image = "scan.nii"
spacing_mm = 1
[fibres]
file = "fibres.nii"
[tissue]
prepace_beats = 0
[[stimuli]]
box_mm = [[-2, -9, 0], [0, 0, 9]]
"""
SWEEP = 'scenario = "strip.toml"\n[[vary]]\nkey = "tissue.k_o_mmol_per_l"\nvalues = [4, 7]\n'


def encode_nifti(values):
    return nibabel.Nifti1Image(values, numpy.eye(4)).to_bytes()


def make_heart_labels():
    """Two slender ventricles. The stored wall field has a fixed resolution along the longest side, so a
    heart of normal proportions takes 12 MB at any spacing."""
    labels = numpy.zeros((13, 9, 114), numpy.uint8)
    labels[7:12, 1:8, 85:113] = 2
    labels[7:10, 3:6, 87:113] = 0
    labels[1:8, 1:8, 1:113] = 1
    labels[3:6, 3:6, 3:113] = 0
    return labels


def write_inputs(directory):
    block = numpy.zeros((8, 6, 4), numpy.uint8)
    block[1:7, 1:5, 1:3] = 1
    x, y, z = numpy.indices(block.shape)
    fibres = numpy.stack([numpy.cos(0.2 * x), numpy.sin(0.2 * x), 0.1 * z, 0 * x, 0 * x, 1 + 0 * x], axis=-1)
    directory.mkdir()
    (directory / "block.nii").write_bytes(encode_nifti(block))
    (directory / "scan.nii").write_bytes(encode_nifti((10.5 * x + 3 * y + z).astype("f4")))
    (directory / "fibres.nii").write_bytes(encode_nifti(fibres[:, :, :, None, :].astype("f4")))
    for name, text in [("block", BLOCK_SCENARIO), ("strip", STRIP_SCENARIO), ("sweep", SWEEP)]:
        (directory / f"{name}.toml").write_text(text)


def write_server_data():
    """Returns what the server reported, for the tests to compare with."""
    server = start_server(Path())
    upload = server.upload(encode_nifti(make_heart_labels()), ".nii").upload
    heart = server.create_session(HEART_SCENARIO, upload=upload, name="Uploaded heart")
    # Only a run that has a viewer is paced.
    viewer = Viewer(server, session=heart)
    server.call("Drive", session=heart, pace_ms_per_s=10)
    server.wait_for_status(heart, lambda status: status.last_ms >= 10)
    lesion = {"kind": "lesion", "shape": {"sphere_mm": {"center": {"x": -7, "y": -4, "z": 40}, "radius": 3}}}
    base = {"box_mm": [{"x": -20, "y": -20, "z": 104}, {"z": 114}]}
    for event in [
        {"probe": {"name": "steered", "position_mm": {"x": -2, "y": -4, "z": 96}}},
        {"drug": {"name": "verapamil", "dose_nmol_per_l": 100}},
        {"region": lesion},
        {"stimulus": {"name": "pending", "shape": base, "start_ms": 80}},
    ]:
        server.call("Steer", session=heart, event=event)
    server.wait_for_status(heart, lambda status: status.last_ms >= 30)
    server.call("Drive", session=heart, running=False)
    assert server.wait_for_status(heart, lambda status: status.phase == status.PAUSED).last_ms < 90
    viewer.close()
    server.call("Annotate", session=heart, annotation={"text": "Lesion", "position_mm": {"x": -7, "y": -4, "z": 40}})
    links = [server.create_link(heart, role=role, lifetime_s=360 * 86400) for role in ("ROLE_VIEW", "ROLE_CONTROL")]
    server.wait_for_status("", lambda status: status.last_ms == 20)
    saved = server.call("SaveSession", name="Saved strip").id
    upload = server.upload(Path("inputs/scan.nii").read_bytes(), ".nii").upload
    image = server.create_session("", upload=upload, as_image=True, name="Uploaded scan")
    for name, session in [("saved", saved), ("image", image)]:
        rendering = server.call("Draw", session=session, shot={"size": {"width": 96, "height": 96}}, png=True)
        Path(f"expected/{name}_session.png").write_bytes(server.download(rendering))
    report = {
        "session_ids": {"heart": heart, "saved": saved, "image": image},
        "session_names": {entry.id: entry.name for entry in server.call("ListSessions").sessions},
        "link_tokens": {link.role: link.token for link in links},
    }
    assert server.stop() == 0, server.read_log()
    # The record of an upload has the absolute path of its model. Replace the scratch directory in it.
    record = Path(f"data/sessions/{heart}/session.json")
    record.write_text(record.read_text().replace(str(Path.cwd()), "/var/lib/gheart"))
    return report


def clear_owner(entry):
    entry.uid = entry.gid = 0
    entry.uname = entry.gname = ""
    return entry


def write_archive(path):
    write_inputs(Path("inputs"))
    Path("expected").mkdir()
    run_gheart("run", "inputs/block.toml", "-o", "block_run", "--no-pictures")
    run_gheart("sweep", "inputs/sweep.toml", "-o", "sweep")
    report = write_server_data()
    Path("expected/server.json").write_text(json.dumps(report, indent=1))
    shutil.copytree(f"data/sessions/{report['session_ids']['heart']}/run", "heart_run")
    for run in EXPORTS:
        export_run(Path(run), Path("expected"))
        render_run(Path(run), Path("expected"))
    resume_run(shutil.copytree(Path("heart_run"), Path("resumed")))
    for name in ("probes.csv", "ecg.csv", "summary.json"):
        shutil.copy(f"resumed/{name}", f"expected/resumed_{name}")
    with tarfile.open(path, "x:xz") as archive:
        for name in ("inputs", "expected", "block_run", "heart_run", "data", "sweep"):
            archive.add(name, filter=clear_owner)


if __name__ == "__main__":
    archive_path = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as scratch_directory, contextlib.chdir(scratch_directory):
        os.environ["GHEART_CACHE_DIR"] = "cache"
        write_archive(archive_path)
