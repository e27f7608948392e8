"""Finding the planner's kernels that plain Python calls, wherever they are."""

import ast
import importlib
import inspect
import pkgutil

import bellmap
from bellmap._util import lazy_jit


def kernels_called_from_python():
    """Return the kernels that some uncompiled function names. Others are reached through these."""
    kernels = set()
    for module_info in pkgutil.walk_packages(bellmap.__path__, "bellmap."):
        if module_info.name.startswith(("bellmap.planning", "bellmap.analysis", "bellmap._util")):
            module = importlib.import_module(module_info.name)
            kernels.update(kernels_named_in(module))
    return {kernel for kernel in kernels if kernel.__module__.startswith("bellmap.planning")}


def kernels_named_in(module):
    for definition in ast.parse(inspect.getsource(module)).body:
        if not isinstance(definition, ast.FunctionDef | ast.ClassDef):
            continue
        if is_compiled(getattr(module, definition.name)):
            continue
        for statement in definition.body:
            for node in ast.walk(statement):
                item = global_named_by(node, module)
                if is_kernel(item):
                    yield item


def is_kernel(item):
    """Python runs the body of an expanded function itself, so that counts as uncompiled."""
    return isinstance(item, lazy_jit._LazyKernel) and not isinstance(item, lazy_jit._ExpandedKernel)


def is_compiled(item):
    return is_kernel(item) or item in lazy_jit._inlined_functions


def global_named_by(node, module):
    """Return what `name` or `module.name` stands for, or None if the node is neither."""
    if isinstance(node, ast.Name):
        return vars(module).get(node.id)
    if isinstance(node, ast.Attribute):
        owner = global_named_by(node.value, module)
        if inspect.ismodule(owner):
            return vars(owner).get(node.attr)
    return None


def names_of_uncompiled(kernels):
    return sorted(
        f"{kernel.__module__}.{kernel.__name__}"
        for kernel in kernels
        if not kernel._dispatcher.signatures
    )
