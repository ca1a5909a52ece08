"""Times the distance transform behind margins against SciPy's exact one, each on one CPU core.

Usage: bench_margin.py [--program build/epidwatch] [--band 10] [--repeats 5]

SciPy is timed on the whole grid, as it is usually called, and on a copy cut down to the band around the mask, which is
the most that a caller can do for it. Each time is the least of the repeats, without reading or writing files.
"""

import argparse
import json
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

Triple = tuple[float, float, float]
MaskArray = NDArray[np.bool_]

# Name, voxels, spacing in mm and the mask's semi-axes in mm (all as z, y, x), and whether it is shrunk.
CASES: list[tuple[str, tuple[int, int, int], Triple, Triple, bool]] = [
    ("target, dose grid", (98, 129, 194), (3, 2.5, 2.5), (50, 45, 55), False),
    ("body, dose grid, inwards", (98, 129, 194), (3, 2.5, 2.5), (400, 120, 180), True),
    ("target, 1 mm grid", (160, 200, 200), (1, 1, 1), (50, 45, 55), False),
    ("body, CT grid, inwards", (60, 384, 384), (2.5, 0.98, 0.98), (400, 120, 170), True),
]


def lumpy_ellipsoid(shape: tuple[int, int, int], spacing_mm: Triple, semi_axes_mm: Triple) -> MaskArray:
    z, y, x = np.ix_(*((np.arange(n) - n / 2) * step for n, step in zip(shape, spacing_mm, strict=True)))
    radius = (z / semi_axes_mm[0]) ** 2 + (y / semi_axes_mm[1]) ** 2 + (x / semi_axes_mm[2]) ** 2
    return np.asarray(radius + 0.15 * np.sin(x / 9) * np.cos(y / 11 + z / 13) < 1)


def distances(
    program: Path, folder: Path, mask: MaskArray, spacing_mm: Triple, *options: str
) -> tuple[NDArray[np.float32], float]:
    """What `epidwatch distance` gives for a mask, and the seconds that it took to compute."""
    z_mm, y_mm, x_mm = spacing_mm
    header = (
        f"NRRD0004\ntype: uchar\ndimension: 3\nspace: left-posterior-superior\n"
        f"sizes: {' '.join(map(str, mask.shape[::-1]))}\nspace directions: ({x_mm},0,0) (0,{y_mm},0) (0,0,{z_mm})\n"
        f"encoding: raw\nspace origin: (0,0,0)\n\n"
    )
    (folder / "mask.nrrd").write_bytes(header.encode() + mask.tobytes())
    command = [str(program), "distance", str(folder / "mask.nrrd"), "--map", str(folder / "map.nrrd"), "--json"]
    report = json.loads(subprocess.run([*command, *options], check=True, capture_output=True).stdout)
    values = np.frombuffer((folder / "map.nrrd").read_bytes()[-4 * mask.size :], "<f4")
    return values.reshape(mask.shape), float(report["seconds"])


def scipy_distances(mask: MaskArray, spacing_mm: Triple, inside: bool) -> tuple[NDArray[np.float64], float]:
    image = mask if inside else ~mask
    began = time.process_time()
    exact = ndimage.distance_transform_edt(image, sampling=spacing_mm)
    return exact, time.process_time() - began


def band_around(mask: MaskArray, spacing_mm: Triple, band_mm: float) -> MaskArray:
    (box,) = ndimage.find_objects(mask.astype(np.uint8))
    pads = (max(1, int(band_mm / step)) for step in spacing_mm)
    return mask[tuple(slice(max(0, side.start - pad), side.stop + pad) for side, pad in zip(box, pads, strict=True))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--program", type=Path, default=Path(__file__).resolve().parents[1] / "build" / "epidwatch")
    parser.add_argument("--band", type=float, default=10, help="in mm")
    parser.add_argument("--repeats", type=int, default=5)
    arguments = parser.parse_args()
    repeats = range(arguments.repeats)
    print(f"{'case':26} {'epidwatch':>10} {'SciPy, whole grid':>20} {'SciPy, cut down':>20} {'largest difference':>19}")
    for name, shape, spacing_mm, semi_axes_mm, inside in CASES:
        mask = lumpy_ellipsoid(shape, spacing_mm, semi_axes_mm)
        options = ["--band", str(arguments.band), "--device", "cpu", "--threads", "1", *["--inside"] * inside]
        with tempfile.TemporaryDirectory() as folder:
            ours, ours_s = min(
                (distances(arguments.program, Path(folder), mask, spacing_mm, *options) for _ in repeats),
                key=lambda run: run[1],
            )
        exact, whole_s = min((scipy_distances(mask, spacing_mm, inside) for _ in repeats), key=lambda run: run[1])
        cut = band_around(mask, spacing_mm, 0 if inside else arguments.band)
        cut_s = min(scipy_distances(cut, spacing_mm, inside)[1] for _ in repeats)
        difference_mm = np.abs(np.minimum(ours, arguments.band) - np.minimum(exact, arguments.band)).max()
        rivals = " ".join(f"{1000 * seconds:9.1f} ms {seconds / ours_s:6.1f}x" for seconds in (whole_s, cut_s))
        print(f"{name:26} {1000 * ours_s:7.2f} ms {rivals} {difference_mm:16.1e} mm")


if __name__ == "__main__":
    main()
