"""From a log of decisions to a fitted model, a safer policy, and intervals for its value.

`improve.py` holds the two public functions. `from_log` stops after step 2 below, and `improve` goes
the whole way. Everything assumes that the state holds all that drove both the decisions and the
outcomes, so that steps are independent given their state and action.

Words
-----
- A *history* is an episode: the rows of one unit, such as a machine, in the order of time and up to
  one that is marked as the last. A unit may have several.
- A *pair* is a state with one of its actions, and its *tries* n(s, a) are how often the log has it.
  A state's *decisions* n(s) are the tries of all its pairs.
- An *outcome* is one distinct (reward, next state, ending) of a pair.
- The *behaviour* b(a | s) = n(s, a) / n(s) is the policy of the log. Messages call it *today's
  practice*.
- A policy is an array of `weights`, with one probability for each pair.
- A policy's *visits* d(s) are the expected discounted visits to a state, from the start.
- The *target* of a step is r + gamma V(next state), or just r if the step ends its history.
- A pair's *leak* is 1 - gamma x P(the history goes on). About 1 / leak discounted steps lie ahead.
- A *trial* is a pair that the advice recommends trying more often.

From step 3 on, costs are negated so that more is always better. The result restores their sign.

From a log to advice
--------------------
1. Read. `log.py` and the modules that it imports turn rows into `Steps`. They find the columns, put
   the rows in order, and decide whether each history ends or its record is only cut.
2. Fit. `fit.py` counts the steps into the maximum-likelihood model. `estimates.py` evaluates
   policies in it, and also in the models that other counts of the same outcomes would give.
3. Check. `frontier.py` finds the discounted chance that a policy comes to where the log has no
   decision. This is called its share of the future *past the frontier*.
4. Choose. The fitted model's optimum prefers whichever actions were lucky. So `shrinkage.py`
   shrinks each advantage over the behaviour towards 0, and `safe_policy.py` changes an action only
   if its shrunk advantage exceeds a margin of standard errors. It does so for three margins.
5. Grade. A policy looks too good on the steps that chose it. So `cross_fitting.py` repeats step 4
   on nine tenths of the steps and measures the gain on the other tenth, for each tenth in turn.
   That picks the margin and estimates the gain. The advice is the policy that the whole log gives
   with that margin, if the gain exceeds the added chance of passing the frontier times the largest
   loss that is allowed for there. If not, nothing changes.
6. Give intervals. The behaviour's value is its fitted one, and the advice's value is that plus the
   gain. That sum is noisy, and can exceed what the largest logged reward could earn. `influence.py`
   finds the variances from how far each step moves the estimates, and `uncertainty.py` turns them
   into 95% intervals. It enlarges the gain's variance if the log chose the policy. The intervals of
   the two values, but not that of the gain, allow for skew, and are cut at 0 if all rewards have
   one sign. `frontier.py` then widens all three.
7. Explain. `evidence.py` lists the changes and the actions that are worth trying more often.
   `rare_loss.py` says how large a loss that the log never showed would cancel the gain.

A policy that the user proposes was not chosen on the log, so `proposal.py` reads it in place of
steps 4 and 5, and its gain is the fitted one. `signatures.py` breaks ties and orders random draws,
so that labels and the order of the rows change nothing. `exploring.py` replaces step 1 for an
environment, by taking steps in it.

Why a log is refused
--------------------
- It can be read in more than one way, or not at all (step 1). A column may be missing, or the log
  may not show whether its histories end or are cut. The message names the option that settles it.
- At gamma 1, it shows no ending, or the policy cannot reach one from some state (`improve.py`).
  A total reward is then not defined.
- It is too short: too much of the future of the behaviour, or of a proposed policy, lies past the
  states that it acted in (`frontier.py`). Anything may happen there.
- A proposed policy can come to play a pair that the log never tried (`proposal.py`).

A small or noisy log is not refused for that alone. It gets wide intervals and few changes. But a
small log is more likely to stop in a state where it never acted, which can get it refused.
"""
