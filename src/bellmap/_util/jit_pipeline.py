"""Numba's compiler without two rounds of optimisation that the planner's kernels do not need.

Numba runs LLVM three times: on each function alone, cheaply on the whole module so as to remove
reference counts, and then fully. The last round does all that the first does, and removes the
counts too. Leaving the first two out saves about a sixth of the time to compile.

Numba documents `pipeline_class`, but the methods that are overridden here are private. If they
change, kernels are compiled in the usual way.
"""

from typing import Any

from numba.core import codegen, compiler


class _OnceOptimisedLibrary(codegen.JITCodeLibrary):
    """The code of one function and all that it calls."""

    _codegen: Any

    def _optimize_functions(self, ll_module: Any) -> None:
        ll_module.data_layout = str(self.codegen.target_data)

    def _optimize_final_module(self) -> None:
        try:
            manager, builder = self._codegen._module_pass_manager()
            manager.run(self._final_module, builder)
        except (AttributeError, TypeError):
            super()._optimize_final_module()  # type: ignore[no-untyped-call]


class QuickCompiler(compiler.Compiler):
    """Numba's usual passes, writing into a `_OnceOptimisedLibrary`."""

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)  # type: ignore[no-untyped-call]
        state: Any = self.state
        state.library = _OnceOptimisedLibrary(state.targetctx.codegen(), "kernel")  # type: ignore[no-untyped-call]
        state.library.enable_object_caching()
