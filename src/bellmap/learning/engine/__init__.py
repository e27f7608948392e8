"""The one loop that runs any tabular learner, and what drives it.

From the outside in:

- `training.py` carries out a job: it runs to each checkpoint, and gathers the `Run`.
- `task.py` and `live.py` present a model or an environment as numbered states and pairs.
- `start.py` gives the first Q-values, and `run_settings.py` the defaults, which
  `reported_settings.py` puts into words. `preparation.py` builds a trainer from them.
- `trainer.py` calls the compiled loop for a fraction of a second at a time.
- `loop.py` is that loop. It takes its steps from `samplers.py`, and its updates from `rules/`.

`callback.py` and `relay.py` let the loop call Python, and `undiscounted.py` handles gamma 1.
"""
