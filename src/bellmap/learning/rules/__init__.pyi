from . import (
    actor_critic,
    exploration,
    heap,
    importance_sampling,
    learned_model,
    model_based,
    multi_step,
    novelty,
    one_step,
    posterior_sampling,
)

__all__ = [
    "actor_critic",
    "exploration",
    "heap",
    "importance_sampling",
    "learned_model",
    "model_based",
    "multi_step",
    "novelty",
    "one_step",
    "posterior_sampling",
]
