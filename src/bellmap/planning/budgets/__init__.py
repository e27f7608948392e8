"""The best policy within budgets: a constrained MDP (Altman 1999)."""
