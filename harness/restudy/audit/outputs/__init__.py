"""The audit of what steps report: p-values, hazard ratios, a search's score.

`tracing` finds their leaks, and `output_estimation` their leak-free and permuted values. May
import every other module of the audit; `plan` imports `output_plan` and `tracing`.
"""
