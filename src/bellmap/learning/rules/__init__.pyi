from . import model_based, multi_step, one_step

__all__ = ["model_based", "multi_step", "one_step"]
