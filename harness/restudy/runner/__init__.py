"""From a Study to Results: loads the inputs, and joins the rerun, the verdicts and the audit.

It may import `restudy.audit` and every layer below it, but not `restudy.report`.
"""
