"""A reader of frames that follows docs/run-format.md, and shares no code with G-Heart."""

import struct
import zlib

import numpy as np
import zstandard


def read_blocks(path):
    data = path.read_bytes()
    assert data[:12] == b"GHEARTRN\1\0\0\0"
    assert zlib.crc32(data[:-4]) == int.from_bytes(data[-4:], "little"), path
    blocks, offset = {}, 12
    while offset < len(data) - 4:
        name_size, width, size, payload_size = struct.unpack_from("<IIQQ", data, offset)
        payload_offset = offset + 24 + name_size
        planes = zstandard.ZstdDecompressor().decompress(data[payload_offset : payload_offset + payload_size], size)
        blocks[data[offset + 24 : payload_offset].decode()] = np.frombuffer(planes, "u1").reshape(width, -1).T.tobytes()
        offset = payload_offset + payload_size
    return blocks


def predict_quantum(q, lane, previous):
    x, y, z = lane % 4, lane // 4 % 4, lane // 16
    steps = [step for step, index in ((1, x), (4, y), (16, z)) if index > 0]
    if len(steps) == 1 and max(x, y) > 1:
        steps *= 2
    if len(steps) < 2:
        return q[0] if steps else previous
    a, b = steps[:2]
    return q[lane - a] + q[lane - b] - q[lane - a - b]


def read_voltage(run, frame_index):
    """Returns a dict from grid index (x, y, z) to the voltage in mV."""
    grid = read_blocks(run / "data/grid.bin")
    frame = read_blocks(run / f"frames/frame-{frame_index:08}.bin")
    small_codes = iter(frame["small/V_mV"])
    large_codes = iter(np.frombuffer(frame["large/V_mV"], "<u4").tolist())
    bricks = np.frombuffer(grid["bricks"], "<i4").reshape(-1, 3).tolist()
    voltage, previous = {}, 0
    for (a, b, c), lane_mask in zip(bricks, np.frombuffer(grid["lanes"], "<u4").tolist()):
        q = []
        for lane in range(32):
            q.append(predict_quantum(q, lane, previous))
            if lane_mask >> lane & 1:
                code = next(small_codes)
                code = next(large_codes) if code == 255 else code
                q[lane] += -(code + 1) // 2 if code % 2 else code // 2
                voltage[4 * a + lane % 4, 4 * b + lane // 4 % 4, 2 * c + lane // 16] = q[lane] * 0.09375
        previous = q[31]
    return voltage
