"""The benchmark's generated dose pairs, and raw NRRD files. All these doses are simulated."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

Floats = NDArray[np.float32]
Position = list[NDArray[np.float32]]


@dataclass(frozen=True)
class Criteria:
    dose_percent: float
    dta_mm: float
    local: bool = False
    max_gamma: float = 2

    def __str__(self) -> str:
        return f"{self.dose_percent:g}%/{self.dta_mm:g} mm{' local' * self.local}, to {self.max_gamma:g}"


USUAL_CRITERIA = (Criteria(3, 3), Criteria(2, 2, local=True))


@dataclass
class Dose:
    values: Floats  # As [z][y][x].
    steps_mm: NDArray[np.float64]  # A row for each of the grid's axes, x first.
    origin_mm: NDArray[np.float64] = field(default_factory=lambda: np.zeros(3))


def write_nrrd(path: Path, dose: Dose) -> None:
    def vector(v: NDArray[np.float64]) -> str:
        return "({},{},{})".format(*v)

    header = [
        "NRRD0004",
        "type: float",
        "dimension: 3",
        "space: left-posterior-superior",
        "sizes: {} {} {}".format(*dose.values.shape[::-1]),
        "space directions: " + " ".join(map(vector, dose.steps_mm)),
        "space origin: " + vector(dose.origin_mm),
        "endian: little",
        "encoding: raw",
    ]
    with path.open("wb") as file:
        file.write(("\n".join(header) + "\n\n").encode())
        dose.values.astype("<f4", copy=False).tofile(file)


def read_nrrd(path: Path) -> Dose | None:
    """A volume of raw floats on an even grid, or None for any other file."""
    with path.open("rb") as file:
        header = file.read(4096).partition(b"\n\n")[0].decode("latin-1")
    fields = dict(re.findall(r"^([a-z ]+): (.*)$", header, re.MULTILINE))
    vectors = re.findall(r"\((.*?)\)", fields.get("space directions", "") + fields.get("space origin", ""))
    if [fields.get(key) for key in ("type", "encoding", "endian")] != ["float", "raw", "little"] or len(vectors) != 4:
        return None
    geometry = np.array([vector.split(",") for vector in vectors], float)
    shape = [int(size) for size in reversed(fields["sizes"].split())]
    return Dose(np.fromfile(path, "<f4", offset=len(header) + 2).reshape(shape), geometry[:3], geometry[3])


def on_grid(dose_at: Callable[[Position], Floats], size: tuple[int, ...], spacing_mm: float, turn: float = 0) -> Dose:
    """A dose on a grid about the origin, turned by `turn` radians about z."""
    cos, sin = np.cos(turn), np.sin(turn)
    steps = spacing_mm * np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])
    origin = -(np.array(size) - 1) / 2 @ steps
    j, i = np.mgrid[: size[1], : size[0]]
    x, y = ((origin[a] + i * steps[0, a] + j * steps[1, a]).astype(np.float32) for a in (0, 1))
    planes = [dose_at([x, y, np.full_like(x, origin[2] + k * spacing_mm)]) for k in range(size[2])]
    return Dose(np.array(planes, np.float32), steps, origin)


def five_beams(position: Position) -> Floats:
    """About 2 Gy from five attenuated, modulated beams with a 6 mm penumbra."""
    x, y, z = position
    total = np.zeros_like(x)
    for angle in np.arange(5, dtype=np.float32) * np.float32(2 * np.pi / 5):
        depth, across = x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)
        inside = (1 + np.tanh((42 - np.abs(across)) / 4)) * (1 + np.tanh((48 - np.abs(z)) / 4)) / 4
        modulation = 1 + 0.2 * np.sin(across / 7 + angle) * np.cos(z / 9 + 2 * angle)
        total += 0.4 * np.exp(-0.004 * depth) * (0.03 + inside * modulation)
    return total


def delivery(scale: float = 1.02, shift_mm: float = 2.2, noise: float = 0.005) -> Callable[[Position], Floats]:
    random = np.random.default_rng(1)

    def dose_at(position: Position) -> Floats:
        moved = [x + np.float32(shift_mm * part) for x, part in zip(position, (0.67, -0.59, 0.45), strict=True)]
        grain = 1 + noise * random.standard_normal(moved[0].shape, np.float32)
        return np.asarray(scale * five_beams(moved) * grain, np.float32)

    return dose_at


def rough(size: int, values: Callable[[tuple[int, ...]], NDArray[np.float64]], spacing_mm: float) -> Dose:
    return Dose(values((size,) * 3).astype(np.float32), spacing_mm * np.eye(3))


def white_noise(seed: int, blur: float = 0) -> Callable[[tuple[int, ...]], NDArray[np.float64]]:
    return lambda shape: ndimage.gaussian_filter(np.random.default_rng(seed).uniform(0.2, 2, shape), blur)


def planned(size: tuple[int, ...] = (120, 90, 80), spacing_mm: float = 2.5) -> Dose:
    return on_grid(five_beams, size, spacing_mm)


def delivered(dose_at: Callable[[Position], Floats]) -> Dose:
    return on_grid(dose_at, (120, 90, 80), 2.5)


def cone(offset_gy: float) -> Dose:
    return on_grid(lambda p: np.asarray(offset_gy + 0.03 * np.linalg.norm(p, axis=0), np.float32), (101,) * 3, 0.3)


TO_FIVE = Criteria(3, 3, max_gamma=5)

# Each name gives its criteria, and makes its reference and evaluated dose when asked.
GENERATED: dict[str, tuple[tuple[Criteria, ...], Callable[[], tuple[Dose, Dose]]]] = {
    "close": (USUAL_CRITERIA, lambda: (planned(), delivered(delivery(1.003, 0.2, 0.001)))),
    "shifted": ((*USUAL_CRITERIA, Criteria(1, 1), TO_FIVE), lambda: (planned(), delivered(delivery()))),
    "grainy": (USUAL_CRITERIA, lambda: (planned(), delivered(delivery(noise=0.03)))),
    "cold": ((*USUAL_CRITERIA, TO_FIVE), lambda: (planned(), delivered(delivery(scale=0.8)))),
    "other_grid": ((TO_FIVE,), lambda: (planned(), on_grid(delivery(), (180, 135, 120), 1.7))),
    "rotated": ((TO_FIVE,), lambda: (planned(), on_grid(delivery(), (130, 130, 70), 3, turn=0.4))),
    "plane": (
        (TO_FIVE,),
        lambda: (planned((1024, 768, 1), 0.26), on_grid(delivery(), (1024, 768, 1), 0.26)),
    ),
    "cube_512": ((TO_FIVE,), lambda: (planned((512,) * 3, 0.8), on_grid(delivery(), (512,) * 3, 0.8))),
    "pure_noise": ((TO_FIVE,), lambda: (rough(100, white_noise(1), 1), rough(100, white_noise(2), 1))),
    "checkerboard": (
        (TO_FIVE,),
        lambda: (rough(100, white_noise(1, 1), 1), rough(100, lambda shape: 0.2 + np.indices(shape).sum(0) % 2 * 2, 1)),
    ),
    "radial": ((TO_FIVE,), lambda: (cone(1.3), cone(1))),
}
