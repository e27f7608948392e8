"""What a view is asked to present, whichever way it was passed."""

from dataclasses import dataclass

from bellmap._util.errors import BellmapError
from bellmap.model.mdp import MDP
from bellmap.results.solution import Audit, Run, Solution
from bellmap.results.value_table import Agent, ValueTable

Viewable = Solution | Run | Audit | ValueTable | Agent


@dataclass(frozen=True)
class ViewData:
    table: ValueTable
    """The values and policy to draw: what a learner believes, or else what is true."""
    result: Solution | Run | None = None
    audit: Audit | None = None
    title: str | None = None

    @classmethod
    def of(cls, given: Viewable, context: MDP | Audit | None = None) -> "ViewData":
        """`context` is an agent's world, or the audit of a result."""
        if isinstance(given, Audit):
            return cls(given.believed or given.played.table, given.run, given)
        audit = context if isinstance(context, Audit) else None
        world = (
            context if isinstance(context, MDP) else audit.optimal.table.model if audit else None
        )
        table: ValueTable
        if isinstance(given, Solution | Run):
            table = given.table
        elif isinstance(given, ValueTable):
            table = given
        elif isinstance(given, Agent):
            table = given.to_table(world)
        else:
            hint = "; solve it first" if isinstance(given, MDP) else ""
            raise BellmapError(
                f"expected a result, an audit or an agent, not a {type(given).__name__}{hint}"
            )
        if audit and len(table.V) != len(audit.wrong):
            table = audit.played.table
        return cls(table, given if isinstance(given, Solution | Run) else None, audit)

    @property
    def run(self) -> Run | None:
        return self.result if isinstance(self.result, Run) else None

    @property
    def judged(self) -> Solution | Run | Audit | None:
        """What the verdict is about."""
        return self.audit or self.result

    @property
    def heading(self) -> str:
        return f"{self.table.name}: {self.table.objective}"

    @property
    def policy_title(self) -> str:
        """What the actions in the table are."""
        what = "Policy" if self.table.weights is None else "Likeliest action"
        return what + " at the first stage" * (self.table.stages is not None)

    @property
    def values_title(self) -> str:
        """What the numbers in the table are."""
        if self.title:
            return self.title
        noun = (
            "bias"
            if self.table.gain is not None
            else "costs"
            if self.table.objective.minimize
            else "values"
        )
        stage = " at the first stage" if self.table.objective.horizon else ""
        if self.audit and self.table is self.audit.played.table:
            return f"The policy's true {noun}{stage}"
        if not isinstance(self.result, Solution):
            return f"Learned {noun}"
        if self.result.method == "evaluation":
            return f"The policy's {noun}{stage}"
        return f"Optimal {noun}{stage}" if self.result.converged else f"{noun.capitalize()} so far"
