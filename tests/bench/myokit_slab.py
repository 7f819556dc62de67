"""Times Myokit's OpenCL tissue solver, in single precision, on the Niederer slab. Prints one line of JSON.

Usage: myokit_slab.py MODEL CELLML_DIRECTORY DURATION_MS
"""

import itertools
import json
import math
import sys
import time
from pathlib import Path

import myokit
import myokit.formats

SPACING_MM = 0.2
DT_MS = 0.02
SHAPE = (101, 36, 16)
DIFFUSIVITY_MM2_PER_MS = (0.1334 / 1.4, 0.0176 / 1.4, 0.0176 / 1.4)
STIMULUS_A_PER_F = 35.714
# The file, its stimulus variable, and that variable's value for 1 A/F.
MODELS = {
    "tp06": ("ten_tusscher_model_2006_epi", "i_Stim", 1.0),
    "tnnp04": ("ten_tusscher_model_2004_epi", "i_Stim", 1.0),
    "courtemanche": ("courtemanche_ramirez_nattel_1998", "i_st", 100.0),
    "minimal": ("bueno_2007_epi", "i_stim", 1 / 85.7),
}


def load_model(name: str, directory: Path) -> myokit.Model:
    file, stimulus, scale = MODELS[name]
    model = myokit.formats.importer("cellml").model(str(directory / f"{file}.cellml"))
    membrane = model.get("membrane")
    for variable, binding in (("pacing", "pace"), ("i_diffusion", "diffusion_current")):
        added = membrane.add_variable(variable)
        added.set_rhs(0)
        added.set_binding(binding)
    membrane.get(stimulus).set_rhs(f"-{STIMULUS_A_PER_F * scale} * pacing")
    voltage = membrane.get("V")
    voltage.set_rhs(f"{voltage.rhs().code()} - i_diffusion")
    voltage.set_label("membrane_potential")
    # I_CaL is 0/0 at one voltage, and the files' own guards are too narrow for floats.
    if name == "tp06":
        guarded_voltage = "if(abs(membrane.V - 15) < 0.01, 15.01, membrane.V)"
        flux = model.get("L_type_Ca_current.temp")
        flux.set_rhs(flux.rhs().code().replace("membrane.V", guarded_voltage))
    if name == "tnnp04":
        field = model.get("L_type_Ca_current.U")
        field.set_rhs(field.rhs().code().replace("membrane.V", "if(abs(membrane.V) < 0.01, 0.01, membrane.V)"))
    # Its tanh is written with exponentials, which overflow a float.
    if name == "minimal":
        tau = model.get("slow_inward_current_w_gate.tau_w_minus")
        tau.set_rhs(tau.rhs().code().replace("membrane.u", "if(membrane.u > 0.3, 0.3, membrane.u)"))
    model.resolve_interdependent_components()
    return model


def get_cell_index(point: tuple[int, ...]) -> int:
    return point[0] + SHAPE[0] * (point[1] + SHAPE[1] * point[2])


def main() -> None:
    name, directory, duration_ms = sys.argv[1], Path(sys.argv[2]), float(sys.argv[3])
    points = list(itertools.product(*map(range, SHAPE)))
    simulation = myokit.SimulationOpenCL(
        load_model(name, directory),
        myokit.pacing.blocktrain(period=1000, duration=2),
        ncells=len(points),
        precision=myokit.SINGLE_PRECISION,
        rl=True,
    )
    simulation.set_connections(
        [
            (get_cell_index(point), get_cell_index(point) + math.prod(SHAPE[:axis]), diffusivity / SPACING_MM**2)
            for point in points
            for axis, diffusivity in enumerate(DIFFUSIVITY_MM2_PER_MS)
            if point[axis] + 1 < SHAPE[axis]
        ]
    )
    simulation.set_paced_cell_list([get_cell_index(point) for point in points if max(point) * SPACING_MM <= 1.5])
    simulation.set_step_size(DT_MS)

    # Every run compiles the kernel, so the time of a one-step run is subtracted.
    def time_run(span_ms: float) -> float:
        start = time.perf_counter()
        simulation.run(span_ms, log=myokit.LOG_NONE)
        return time.perf_counter() - start

    time_run(DT_MS)
    overhead_s = min(time_run(DT_MS), time_run(DT_MS))
    seconds = time_run(duration_ms) - overhead_s

    # Myokit stops without an error on NaN.
    state = simulation.state()
    voltages = state[:: len(state) // len(points)]
    if simulation.time() < duration_ms or not all(map(math.isfinite, state)):
        sys.exit(f"Myokit did not reach {duration_ms} ms with {name}")
    threshold_voltage = (min(voltages) + max(voltages)) / 2
    print(
        json.dumps(
            {
                "ns_per_cell_step": seconds * 1e9 / (len(points) * duration_ms / DT_MS),
                "excited_fraction": sum(voltage > threshold_voltage for voltage in voltages) / len(points),
            }
        )
    )


if __name__ == "__main__":
    main()
