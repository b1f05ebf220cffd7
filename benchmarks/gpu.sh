#!/bin/sh
# Runs the GPU tests and then the GPU benchmark. Exits with an error if JAX finds no GPU.
set -eu
cd "$(dirname "$0")/.."
export PYTHONPATH="$PWD${PYTHONPATH:+:$PYTHONPATH}" XLA_PYTHON_CLIENT_PREALLOCATE=false

python -c 'import jax; print(jax.devices("gpu"))'
python -m pytest --numprocesses=0 -m gpu
python benchmarks/run.py --device gpu --rounds 5 A B C D2 D10 A1M C1M D1M
