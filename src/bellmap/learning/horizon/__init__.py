"""Learn under a finite horizon, which is a translation that learners do not know of.

A learner is given an episodic task whose states are (state, stage). `training.py` wraps the job.
`sources/unrolled.py` makes that task of a model, and `live.py` makes it of an environment.
`folding.py` puts what was learned back over the user's states, and `start.py` takes the values to
start from the other way.
"""
