import subprocess
import sys

EVERY_MODULE = """
import importlib, logging, os, pkgutil, warnings
import av, distributed, fastapi, matplotlib.figure, numba, scipy.signal, skimage.measure, torch, zarr
state = lambda: (dict(os.environ), torch.get_num_threads(), torch.is_grad_enabled(), logging.root.handlers[:])
before = state()
import wholeshape
for module in pkgutil.walk_packages(wholeshape.__path__, "wholeshape."):
    if module.name != "wholeshape.__main__":
        importlib.import_module(module.name)
assert state() == before, set(os.environ.items()) ^ set(before[0].items())
"""


def test_importing_changes_nothing_in_the_process():
    assert subprocess.run([sys.executable, "-c", EVERY_MODULE], capture_output=True, text=True).stderr == ""
