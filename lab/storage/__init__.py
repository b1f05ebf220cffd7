"""Result files in netCDF-4, sweep checkpoints, and atomic writes."""

from lab.storage.atomic import defer_interrupt, write_atomically
from lab.storage.checkpoint import Checkpoint, Chunk
from lab.storage.netcdf import Contents, Group, Variable, read_netcdf, write_netcdf
