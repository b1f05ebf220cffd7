"""Stochastic global optimization. The iterate is the best point evaluated so far."""

from lab.optimizers.global_search.basin_hopping import BasinHopping
from lab.optimizers.global_search.genetic import Genetic
from lab.optimizers.global_search.particle_swarm import ParticleSwarm
