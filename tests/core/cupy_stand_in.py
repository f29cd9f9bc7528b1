"""A small imitation of CuPy on the host, which refuses what CuPy refuses.

Its arrays neither turn into NumPy's nor mix with them, reductions stay on the "device", and
functions take only the keywords that CuPy's take. It has two devices, and counts its calls.
"""

import operator
from types import ModuleType, SimpleNamespace

import numpy as np

UFUNCS = """abs absolute add ceil divide divmod equal exp expm1 floor fmax frexp greater greater_equal
isfinite isinf isnan ldexp less less_equal log log1p logaddexp logical_and logical_not logical_or
matmul maximum minimum multiply negative not_equal reciprocal rint sign sqrt square subtract tanh"""
FUNCTIONS = """argsort array_equal ascontiguousarray bincount clip column_stack concatenate
count_nonzero cumsum diag diff dot einsum empty_like flatnonzero hstack nonzero ones_like outer
searchsorted sort stack take_along_axis triu unique vdot vstack where zeros_like"""
MAKERS = "arange empty eye fromiter full ones zeros"
METHODS = """all any argmax argmin argsort astype clip copy cumsum diagonal dot fill max mean min
nonzero prod ravel reshape round sum take trace transpose"""
OPERATORS = "add and floordiv lshift matmul mod mul or pow rshift sub truediv xor"
NO_SUCH_KEYWORDS = {"initial", "where"}


def wrap(value):
    if isinstance(value, (tuple, list)):
        return tuple(map(wrap, value))
    return ndarray(np.asarray(value)) if isinstance(value, (np.ndarray, np.generic)) else value


def unwrap(value, strict=True):
    if isinstance(value, (tuple, list)):
        return type(value)(unwrap(item, strict) for item in value)
    if strict and isinstance(value, np.ndarray):
        raise TypeError("Unsupported type <class 'numpy.ndarray'>")
    return value._values if isinstance(value, ndarray) else value


def on_device(function, refused=NO_SUCH_KEYWORDS):
    def call(*arguments, **keywords):
        if wrong := refused & set(keywords):
            raise TypeError(f"Wrong arguments {wrong}")
        module.calls += 1
        if any(a.device.id != Device.current for a in arguments if isinstance(a, ndarray)):
            raise ValueError("The device where the array resides is different from the current one")
        with np.errstate(all="ignore"):
            return wrap(function(*unwrap(arguments), **{k: unwrap(v) for k, v in keywords.items()}))

    return call


class Device:
    current = 0

    def __init__(self, id):
        self.id, self._earlier = id, []

    def __enter__(self):
        self._earlier.append(Device.current)
        Device.current = self.id

    def __exit__(self, *error):
        Device.current = self._earlier.pop()


class ndarray:
    __hash__ = None

    def __init__(self, values):
        if values.dtype.kind not in "biufc":
            raise ValueError(f"Unsupported dtype {values.dtype}")
        self._values, self.device = values, Device(Device.current)

    def get(self):
        return self._values.copy()

    def __array__(self, dtype=None, copy=None):
        raise TypeError("Implicit conversion to a NumPy array is not allowed. Please use `.get()`.")

    def __array_ufunc__(self, ufunc, method, *arguments, **keywords):
        return on_device(getattr(ufunc, method))(*arguments, **keywords)

    def __array_function__(self, function, types, arguments, keywords):
        return on_device(function)(*arguments, **keywords)

    def __getitem__(self, index):
        return wrap(self._values[unwrap(index, strict=False)])

    def __setitem__(self, index, value):
        self._values[unwrap(index, strict=False)] = unwrap(value)

    def __iter__(self):
        return map(wrap, self._values)

    def __format__(self, form):
        return format(self._values, form)


def forward(name):
    return lambda values, *arguments, **keywords: getattr(values, name)(*arguments, **keywords)


for name in ("T", "dtype", "flags", "itemsize", "nbytes", "ndim", "shape", "size", "strides"):
    read = operator.attrgetter(f"_values.{name}")
    setattr(ndarray, name, property((lambda a, read=read: wrap(read(a))) if name == "T" else read))
for name in ("__bool__", "__float__", "__int__", "__len__", "item", "tolist"):
    setattr(ndarray, name, lambda a, name=name: getattr(a._values, name)())
for name in [
    *METHODS.split(),
    *(f"__{side}{name}__" for name in OPERATORS.split() for side in ("", "r", "i")),
    *(f"__{name}__" for name in ("abs", "eq", "ge", "gt", "invert", "le", "lt", "ne", "neg")),
]:
    setattr(ndarray, name, on_device(forward(name)))


def asarray(values, dtype=None, order=None):
    if isinstance(values, ndarray):
        return wrap(np.asarray(values._values, dtype, order))
    return wrap(np.array(unwrap(values, strict=False), dtype, order=order))


module = ModuleType("cupy")
module.ndarray, module.asarray = ndarray, asarray
module.asnumpy = lambda values: np.array(unwrap(values, strict=False))
module.intp, module.float32, module.float64 = np.intp, np.float32, np.float64
module.cuda = SimpleNamespace(Device=Device, runtime=SimpleNamespace(getDeviceCount=lambda: 2))
module.calls = 0
module.linalg = SimpleNamespace(qr=on_device(np.linalg.qr), norm=on_device(np.linalg.norm))
for name in UFUNCS.split():
    setattr(module, name, on_device(getattr(np, name), NO_SUCH_KEYWORDS | {"order"}))
for name in FUNCTIONS.split() + MAKERS.split():
    setattr(module, name, on_device(getattr(np, name)))
