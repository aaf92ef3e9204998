"""Writes the Python code for these protos. With --check, fails if the committed code differs from it."""

import filecmp
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).parent
PACKAGE = HERE.parent / "services/lowsky/v1"
BIN = Path(sys.executable).parent


def generate(out):
    plugins = [f"--plugin={BIN / name}" for name in ("protoc-gen-mypy", "protoc-gen-mypy_grpc")]
    protos = sorted(HERE.glob("lowsky/v1/*.proto"))
    services = [proto for proto in protos if "\nservice " in proto.read_text()]
    protoc = [sys.executable, "-m", "grpc_tools.protoc", f"-I{HERE}", *plugins]
    subprocess.run([*protoc, f"--python_out={out}", f"--mypy_out=quiet:{out}", *protos], check=True)
    subprocess.run(
        [*protoc, f"--grpc_python_out={out}", f"--mypy_grpc_out=quiet:{out}", *services], check=True
    )
    return sorted((out / "lowsky/v1").iterdir())


with tempfile.TemporaryDirectory() as folder:
    fresh, committed = generate(Path(folder)), sorted(PACKAGE.glob("*_pb2*"))
    if "--check" not in sys.argv:
        for name in {path.name for path in committed} - {path.name for path in fresh}:
            (PACKAGE / name).unlink()
        for path in fresh:
            path.copy_into(PACKAGE)
    elif len(fresh) != len(committed) or not all(map(filecmp.cmp, fresh, committed, strict=True)):
        sys.exit("The generated code is out of date. Run `make proto`.")
