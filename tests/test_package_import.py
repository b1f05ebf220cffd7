"""The side effects of `import lab`, which only a new process can show."""

import os
import subprocess
import sys


def run_python(code, working_directory, **variables):
    """Return the stdout of `code`. JAX_ENABLE_X64 is unset unless `variables` sets it."""
    inherited = {name: value for name, value in os.environ.items() if name != "JAX_ENABLE_X64"}
    return subprocess.check_output(
        [sys.executable, "-c", code], cwd=working_directory, env=inherited | variables, text=True
    ).strip()


def test_import_loads_neither_deferred_dependencies_nor_objectives(tmp_path):
    # A user's own objectives.py shadows the package, and must not be imported.
    (tmp_path / "objectives.py").write_text("raise SystemExit('imported')")
    deferred_modules = {"matplotlib", "scipy", "xarray", "pandas", "jinja2"}
    code = f"import sys, lab; print({deferred_modules} & set(sys.modules))"
    assert run_python(code, tmp_path) == "set()"


def test_environment_variable_disables_64_bit_mode(tmp_path):
    code = (
        "import lab; run = lab.minimize(lambda x: (x - 1)**2, lab.Adam(0.1), 0); "
        "print(run.x.dtype, run.status)"
    )
    assert run_python(code, tmp_path, JAX_ENABLE_X64="0") == "float32 minimum"
