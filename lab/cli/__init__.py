"""The `lab` command."""

import contextlib
import gc
import io
import os
import sys
from collections.abc import Sequence
from pathlib import Path

import jax

from lab.cli.arguments import COMMANDS, format_overview, parse_arguments
from lab.errors import InputError


def run_console_script() -> int:
    """Enable JAX's persistent compilation cache, and return the exit status of `main`."""
    if not jax.config.values["jax_compilation_cache_dir"]:
        cache_home = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser()
        cache_directory = cache_home / "optimizer-lab"
        with contextlib.suppress(OSError):  # If `cache_home` is read-only, run without a cache.
            cache_directory.mkdir(0o700, parents=True, exist_ok=True)
            jax.config.update("jax_compilation_cache_dir", str(cache_directory))
            jax.config.update("jax_compilation_cache_max_size", 2**29)
            jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.05)
    gc.freeze()  # Exclude the objects of imported modules from garbage collection passes.
    return main()


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line `argv`, by default `sys.argv[1:]`.

    Returns:
        The exit status: 0 on success, 1 if a cross-check fails, 2 for invalid input, 130 after
        Ctrl-C and 141 after a broken pipe.
    """
    if isinstance(sys.stdout, io.TextIOWrapper):  # The encoding of a pipe may not be UTF-8.
        sys.stdout.reconfigure(errors="backslashreplace")
    name, *arguments = (sys.argv[1:] if argv is None else argv) or ["--help"]
    if name in ("-h", "--help", "help"):
        print(format_overview())
        return 0
    try:
        options = parse_arguments(name, arguments)
        exit_status = COMMANDS[name](options)
        sys.stdout.flush()
    except InputError as error:
        print("lab:", *str(error).split(), file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # Redirect stdout, so that the flush at exit does not raise again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    return exit_status
