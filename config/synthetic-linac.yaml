# An invented 6 MV linac and imager, for the demo and the tests. Its values are round numbers of a plausible size. It
# is the model of no real machine: never use it for a patient. docs/commissioning.md describes each value.
epidwatch_beam_model: 1
machine: SYNTHETIC
energy_mv: 6
sad_mm: 1000

density:  # HU, density relative to water
  - [-1000, 0]
  - [0, 1]
  - [1000, 1.5]
  - [3000, 2.5]

head:
  signal_per_mu:  # mm off axis, signal
    - [0, 1]
    - [100, 1.05]
    - [200, 1.08]
  penumbra_mm: [1.2, 1.4]
  extra_focal:  # sigma in mm, weight
    - [8, 0.04]
    - [25, 0.04]
  extra_focal_distance_mm: 100
  jaw_distance_mm: [400, 320]

transit:
  sid_mm: 1500
  signal_unit: US
  glare:  # sigma in mm at the panel, weight
    - [5, 0.02]
    - [24, 0.04]
    - [50, 0.04]
  attenuation_per_mm: 0.005
  hardening_per_mm: 0.0002
  softening: [0.02, 0.04, 0]
  soft_part: 0.08
  soft_per_mm: 0.015
  scatter:  # angle in radians, three coefficients of thickness
    - [0.2, 0.02, 0, 0.005]
    - [0.45, 0.2, 0.1, 0.02]
  scatter_off_axis: 0.1

dose:
  gy_per_signal: 0.016
  off_axis: [0, -0.01, 0]
  attenuation_per_mm: 0.005
  hardening_per_mm: 0.0002
  softening: [0, 0.05, 0]
  sharpening_mm2: 1
  fine_cones:  # two steps across the beam, one along it, range in mm, weight
    - [0, 0, 1, 3.5, 0.15]
    - [1, 0, 2, 4, 0.3]
    - [1, 1, 1, 4, 0.15]
  coarse_cones:  # the same
    - [1, 0, 4, 300, 0.05]
    - [1, 1, 4, 300, 0.05]
    - [1, 1, 2, 400, 0.15]
    - [1, 0, 1, 600, 0.15]
    - [2, 1, 1, 600, 0.15]
    - [2, 1, 0, 600, 0.1]
    - [1, 1, -1, 800, 0.1]
