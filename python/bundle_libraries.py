"""Makes the extension module self-contained: bundle_libraries.py MODULE PATCHELF.

Distributions ship Protocol Buffers and RE2 as archives that a shared object cannot take in, so the
shared libraries are copied beside the module. TensorFlow has other versions of the same libraries
in the same process, and the loader merges some C++ symbols even between private libraries. So each
copy gets a name of its own, and so does each of its symbols. Their licences go with them.
"""

import importlib.metadata
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

PREFIX = "grapnel_"
ON_EVERY_SYSTEM = re.compile(r"(ld-linux.*|lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+|z))\.so")
COMPILED_IN = ["libboost-graph-dev", "libcli11-dev", "libeigen3-dev", "nlohmann-json3-dev"]


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def defined_symbols(libraries: list[Path]) -> set[str]:
    """Without the names of symbol versions, which nm lists as absolute."""
    lines = output_of("nm", "--dynamic", "--defined-only", *libraries).splitlines()
    rows = [line.split() for line in lines]
    return {row[2].partition("@")[0] for row in rows if len(row) == 3 and row[1] != "A"}


def package_of(library: Path) -> str:
    """The Debian package, or else the library's own name."""
    try:
        return output_of("dpkg-query", "--search", f"*/{library.resolve().name}").partition(":")[0]
    except (OSError, subprocess.CalledProcessError):
        return library.name


def copy_licences(libraries: list[Path], folder: Path) -> None:
    """Each package's copyright file, and the full texts that those refer to."""
    folder.mkdir(exist_ok=True)
    for file in importlib.metadata.files("nanobind") or []:
        if file.name == "LICENSE":
            shutil.copyfile(str(file.locate()), folder / "nanobind.txt")
    for package in sorted({*COMPILED_IN, *map(package_of, libraries)}):
        copyright_file = Path("/usr/share/doc", package, "copyright")
        if not copyright_file.is_file():
            print(f"warning: the wheel lacks the licence of {package}", file=sys.stderr)
            continue
        text = shutil.copyfile(copyright_file, folder / f"{package}.txt").read_text("utf-8")
        for full_text in map(Path, re.findall(r"/usr/share/common-licenses/[\w.-]*\w", text)):
            if full_text.is_file():
                shutil.copyfile(full_text, folder / f"{full_text.name}.txt")


def bundle(module: Path, patchelf: str) -> None:
    found = re.findall(r"(\S+) => (/.+) \(0x", output_of("ldd", module))
    system = [Path(path) for name, path in found if ON_EVERY_SYSTEM.match(name)]
    private = {name: Path(path) for name, path in found if not ON_EVERY_SYSTEM.match(name)}
    symbols = defined_symbols(list(private.values())) - defined_symbols(system)

    folder = module.parent / "libraries"
    folder.mkdir(exist_ok=True)
    copies = [Path(shutil.copyfile(path, folder / (PREFIX + n))) for n, path in private.items()]
    renames = [word for name in private for word in ("--replace-needed", name, PREFIX + name)]
    with tempfile.NamedTemporaryFile("w") as table:
        table.writelines(f"{symbol} {PREFIX}{symbol}\n" for symbol in sorted(symbols))
        table.flush()
        for file in (module, *copies):
            output_of(patchelf, "--rename-dynamic-symbols", table.name, file)
            output_of(patchelf, *renames, file)
            output_of(
                patchelf, "--set-rpath", "$ORIGIN/libraries" if file == module else "$ORIGIN", file
            )
    for copy in copies:
        output_of(patchelf, "--set-soname", copy.name, copy)
    copy_licences(list(private.values()), module.parent / "licenses")


if __name__ == "__main__":
    bundle(Path(sys.argv[1]), sys.argv[2])
