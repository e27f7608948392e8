"""The one loop that runs any tabular learner, and what drives it.

From the outside in:

- `training.py` carries out a job: it runs to each checkpoint, and gathers the `Run`.
- `task.py` and `live.py` present a model or an environment as numbered states and pairs.
- `start.py` gives the first Q-values, and `run_settings.py` the defaults, which
  `reported_settings.py` puts into words. `preparation.py` builds a trainer from them.
- `trainer.py` calls the compiled loop for a fraction of a second at a time.
- `loop.py` is that loop. It takes its steps from `samplers.py`, and its updates from `rules/`.

`callback.py` and `relay.py` let the loop call Python. At the checkpoints, `step_size.py` adapts the
default step size, `undiscounted.py` handles gamma 1, and `divergence.py` watches features.

Continuous observations have their own task and training, in `continuous.py` and
`continuous_training.py`, and `encoders.py` makes their features. For the many short runs of a
comparison, `short_runs.py` and `recording.py` stand in for `training.py`.
"""
