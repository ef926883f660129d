"""The theorems and the planner, on scalars."""
