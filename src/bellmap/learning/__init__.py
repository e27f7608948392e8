"""Learn policies and values from experience, on a model or in a live environment.

A *pair* is a state with one of its actions. Pairs are numbered, so that Q is one flat array.

One call of `learn(source, QLearning())` goes through these modules:

1. `learn.py` has `request.py` check the arguments and make a `Job` of them.
2. It calls the learner's `train`, which `learner.py` declares. For a tabular learner, `tabular.py`
   hands the job to `engine/`.
3. The engine tells the learner a `Setup`, and gets back an `Algorithm`: an update rule from
   `rules/`, and the memory that the rule works on. `algorithm.py` defines both.
4. The engine compiles the rule into its loop, and runs that on the model, or on an environment
   through `envs/`. It returns a `Run`.

The other modules fall into four groups:

- `learners/` has the built-in learners. `settings.py` checks the settings that they share,
  `defaults.py` fills in the rest, `schedules.py` lets them change during a run, and `streams.py`
  seeds their draws.
- `estimate.py` learns the values of a given policy. It runs the learners in `predictors.py`, and
  `settling.py` says whether their values can be trusted.
- `own_learners.py` and `user_code.py` make a learner of a user's function, and `python_agent.py`
  makes one of a user's object.
- `agent.py` is Q-learning in plain Python, for a user's own loop. It does not use the engine.

To add a tabular learner, write its update in `rules/`, and a class in `learners/` that returns it:

    @inlined
    def cautious(learner: LearnerState, step: Step, beta: float) -> None:
        future = 0.0
        if not step.terminated:
            future = (1 - beta) * max_q(learner, step.next_state)
        td_update(learner, step.pair, step.reward + learner.gamma * future)

    @dataclass(frozen=True, kw_only=True)
    class Cautious(TabularLearner):
        beta: float = 0.1  # An annotated field is a setting.

        name = "cautious"  # The command line and the results use this name.

        def __post_init__(self) -> None:
            super().__post_init__()
            self._set_attribute("beta", require_number("beta", self.beta, 0, 1))

        def algorithm(self, setup: Setup) -> Algorithm:
            return Algorithm(rules.one_step.cautious, settings=(self.beta,))

That is enough for `learn(mdp, Cautious())`, with Q-learning's exploration, step sizes and budget.
Some rules need more:

- One that keeps more than Q needs a `memory`, as `DoubleQ` shows.
- One that reads `step.next_pair` needs `looks_ahead=True`, as `Sarsa` shows. Otherwise that is -1.
- An on-policy rule needs `defaults = ON_POLICY`, as `Sarsa` shows too. Otherwise it learns the
  values of a policy that never stops exploring.
- One that calls `expected_q` must choose its rule by `self.strategy`, as `ExpectedSarsa` does.

Then list the class in `learners/__init__.py`, in `bellmap/__init__.pyi` and in the help of `learn`
in `cli/commands.py`, and a new module of rules in `rules/__init__.pyi`. The command line gives its
setting as `--set beta=0.2`, and `check_learner` tests it.
"""
