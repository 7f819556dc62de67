"""Writes one valid input of each kind for fuzz_parsers into the directory in argv[1]."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import zstandard

ROOT = Path(__file__).resolve().parents[2]
RUN = ROOT / "tests/recording/runs/format-1"
sys.path.insert(0, str(ROOT / "tests/cli"))
from run_format import read_blocks  # noqa: E402

POINT = {"position": [1, 2, 3], "positionStatus": "defined"}
MARKUPS = {"markups": [{"type": "Curve", "coordinateSystem": "RAS", "controlPoints": [POINT, POINT]}]}


def generate_seeds(samples):
    for extension in (".nii", ".nii.gz", ".nrrd", ".mha", ".tif", ".stl", ".obj", ".ply", ".gltf"):
        yield from ((extension, file.read_bytes()) for file in samples.glob(f"*/*{extension}"))
    yield ".dcm", next(samples.glob("images/*/*")).read_bytes()
    yield "carp", b"|".join(next(samples.glob(f"volumes/*.{part}")).read_bytes() for part in ("pts", "elem", "lon"))
    yield from (("scenario", file.read_bytes()) for file in ROOT.glob("examples/*.toml"))
    yield from (("sweep", file.read_bytes()) for file in ROOT.glob("examples/sweeps/*.toml"))
    yield "override", b"stimuli[0].box_mm=[[0, 0, 0], [1, 1, 1]]"
    yield "override", b"tissue.velocity_m_per_s=0.6,0.3"
    yield ".mrk.json", json.dumps(MARKUPS).encode()
    yield ".fcsv", b"# CoordinateSystem = LPS\n# columns = id,x,y,z\na,1,2,3\n"
    yield from (("blocks", file.read_bytes()[:-4]) for file in RUN.glob("frames/*"))
    [model] = read_blocks(RUN / "data/anatomy.bin").values()
    yield "model", zstandard.decompress(model.split(b"\n", 1)[1])
    yield "image", zstandard.decompress(model.split(b"\n", 1)[1])[:200]
    yield "field", bytes([255] + [1, 2] * 22 + [9, 0, 0, 0])
    yield "site", b"https://lab.example:443/heart/\n[::1]:8740\nhttps://lab.example"


with tempfile.TemporaryDirectory() as directory:
    subprocess.run([sys.executable, ROOT / "tests/anatomy/make_samples.py", directory], check=True)
    for index, (kind, content) in enumerate(generate_seeds(Path(directory))):
        (Path(sys.argv[1]) / f"seed-{index}").write_bytes(kind.encode() + b"\n" + content)
