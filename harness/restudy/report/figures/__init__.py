"""Draws figures. Each function returns a matplotlib `Figure` and uses no global state.

It may import the modules directly in `restudy.report`, and `output.report_directory`.
"""

from matplotlib.figure import Figure

from restudy.errors import RestudyError, suggest_name
from restudy.report.coverage import list_score_caveats
from restudy.report.figures import audit_figures
from restudy.report.summary import is_stand_in, summarize_primary_metric
from restudy.results import Audit, Results


def figures_of(results: Results, analysis: str = "") -> dict[str, Figure]:
    """Return whichever of 'scores', 'waterfall' and 'null' `analysis` has; by default the main."""
    name = analysis or results.main
    if name not in results.analyses:
        raise RestudyError(f"There is no analysis '{name}'. {suggest_name(name, results.analyses)}")
    audit, uses_stand_in = results.audit.get(name, Audit()), is_stand_in(results, name)
    figures, caveats = {}, list_score_caveats(results.analyses[name])
    if primary := summarize_primary_metric(results, name):
        figures["scores"] = audit_figures.plot_scores(primary)
    if audit_figures.has_waterfall_data(audit):
        figures["waterfall"] = audit_figures.plot_waterfall(audit, uses_stand_in, caveats)
    if audit_figures.has_null_distribution(audit):
        figures["null"] = audit_figures.plot_null_distribution(audit, uses_stand_in, caveats)
    return figures
