# PyInstaller's recipe for the Linux bundle. build.sh runs it.
from pathlib import Path

from PyInstaller.utils.hooks import collect_submodules, copy_metadata

ROOT = Path(SPECPATH).parents[1]
# Commands, formats and the public API are imported by name, which the analysis cannot follow.
OWN = [
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
    for package in ("lw_core", "lw_editor")
    for path in (ROOT / package).rglob("*.py")
]
DATA = [
    (str(path), str(path.parent.relative_to(ROOT)))
    for package in ("lw_core", "lw_editor")
    for path in (ROOT / package).rglob("*.*")
    if path.suffix in (".html", ".svg", ".txt")
]

analysis = Analysis(
    [str(Path(SPECPATH, "launch.py"))],
    pathex=[str(ROOT), SPECPATH],
    hiddenimports=[*OWN, "self_check", *collect_submodules("vtkmodules", lambda name: ".vtk" in name or ".util" in name)],
    datas=[(str(ROOT / "assets"), "lw_core/data"), *DATA, *copy_metadata("latentworld-editor")],
    excludes=["IPython", "mypy", "pytest", "sumo", "tkinter"],
    # numba keys its cache on a kernel's source file.
    module_collection_mode={"lw_core": "py", "lw_editor": "py", "gsplat": "py"},
)
# These must be the system's own, or its OpenGL drivers, which may be newer, fail to load.
analysis.binaries = [entry for entry in analysis.binaries if not entry[0].startswith(("libstdc++.so", "libgcc_s.so"))]
program = EXE(PYZ(analysis.pure), analysis.scripts, exclude_binaries=True, name="lw-editor", upx=False)
COLLECT(program, analysis.binaries, analysis.datas, name="latentworld-editor", upx=False)
