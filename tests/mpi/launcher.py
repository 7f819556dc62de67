"""Runs Open MPI on the local host only: shared memory between ranks, and loopback to the launcher."""

import os
from pathlib import Path

MCA_PARAMETERS = {"plm": "isolated", "ras": "^slurm", "pml": "ob1", "btl": "self,vader", "oob_tcp_if_include": "lo"}
# gheart yields the CPU itself, and only while it is blocked.
MCA_PARAMETERS["mpi_yield_when_idle"] = "0"


def make_mpirun_command(rank_count: int, *options: str) -> list[str]:
    command = ["mpirun", "-n", str(rank_count), "--oversubscribe", *(options or ("--bind-to", "none"))]
    for name, value in MCA_PARAMETERS.items():
        command += ["--mca", name, value]
    return command + (["--allow-run-as-root"] if os.geteuid() == 0 else [])


def list_rank_pids(launcher_pid: int) -> list[int]:
    """Returns the PIDs of the ranks that `launcher_pid` started, in rank order."""
    children = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        try:
            if int(stat.read_text().rpartition(")")[2].split()[1]) == launcher_pid:
                children.append(int(stat.parent.name))
        except OSError:
            continue
    return sorted(children, key=lambda pid: Path(f"/proc/{pid}/environ").read_bytes().partition(b"WORLD_RANK=")[2])


def read_peak_memory_bytes(pid: int) -> int:
    return 1024 * int(Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0])
