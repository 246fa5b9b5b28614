"""The CPU, held to the rules of Apple's MPS. It shows that nothing is asked of MPS that it lacks, and no more."""

import re
from collections import defaultdict
from contextlib import contextmanager
from functools import cache
from importlib.resources import files

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

DEVICE = torch.device("cpu", 1)
MAY_MIX = {"__getitem__", "__setitem__", "copy_", "to", "__set__", "_has_compatible_shallow_copy_type"}


@cache
def without_a_kernel():
    """The operators that torch's own table gives a CPU kernel and no MPS kernel."""
    table = (files("torchgen") / "packaged/ATen/native/native_functions.yaml").read_text("utf-8")
    backends = defaultdict(set)
    for entry in table.split("\n- func: ")[1:]:
        name = re.match(r"\w+", entry)[0].removesuffix("_")
        backends[name].update(re.findall(r"\b(CPU|MPS)\b(?=[\w, ]*:)", re.sub(r"#.*", "", entry)))
    # On MPS, attention goes to a kernel of its own before it gets this far.
    return {name for name, keys in backends.items() if keys == {"CPU"} and "_for_cpu" not in name}


def _tensors(*values):
    return [leaf for leaf in tree_leaves(values) if isinstance(leaf, torch.Tensor)]


def is_there(tensor):
    with torch._C.DisableTorchFunction():
        return getattr(tensor.untyped_storage(), "there", False)


def _place(tensor, there):
    with torch._C.DisableTorchFunction():
        tensor.untyped_storage().there = there
    return tensor


class _Kernels(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.used = set()

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        result, name = func(*args, **(kwargs or {})), func.overloadpacket.__name__
        if (kwargs or {}).get("device") == DEVICE or any(
            map(is_there, _tensors(args[:1] if name == "copy_" else args))
        ):
            self.used.add(name)
            assert name.removesuffix("_") not in without_a_kernel(), f"MPS has no {name}"
            for tensor in _tensors(result):
                assert _place(tensor, True).dtype != torch.float64, f"MPS has no float64, which {name} gives"
        return result


class _Placing(TorchFunctionMode):
    def __torch_function__(self, func, types, args=(), kwargs=None):
        name, kwargs = getattr(func, "__name__", ""), kwargs or {}
        given = _tensors(args, kwargs)
        if any(map(is_there, given)):
            if func == torch.Tensor.device.__get__:
                return DEVICE
            if name == "new_tensor":
                kwargs = {**kwargs, "device": DEVICE}
            if name == "cpu":
                return _place(args[0].clone(), False)
            assert name not in ("numpy", "__array__"), "a tensor on the device is given to numpy"
            assert name in MAY_MIX or all(is_there(each) for each in given if each.dim()), f"{name} mixes devices"
        result = func(*args, **kwargs)
        if kwargs.get("device") == DEVICE and isinstance(result, torch.Tensor):
            assert _place(result, True).dtype != torch.float64, f"MPS has no float64, which {name} gives"
        return result


@contextmanager
def mps_rules():
    """Gives the names of the operators that have run on DEVICE."""
    with _Placing(), _Kernels() as kernels:
        yield kernels.used
