"""Synthetic results that exercise every section of a report."""

from types import SimpleNamespace

import numpy as np
from scipy.cluster.hierarchy import linkage

from restudy import exhibits as ex
from restudy import results as r
from restudy.report import markup
from restudy.report.pages.report_page import render_report_page


def make_spread(mean, sd=0.05, seed_count=40):
    values = np.clip(mean + sd * np.random.default_rng(0).standard_normal(seed_count), 0, 1)
    low, high = np.quantile(values, [0.025, 0.975])
    error = values.std(ddof=1) / seed_count**0.5 if seed_count > 1 else None
    return r.Spread(mean=values.mean(), low=low, high=high, error=error, values=values.tolist())


def make_figure_data(text="gene"):
    points = np.random.default_rng(1).normal(size=(30, 2)) + np.arange(30)[:, None] // 10 * 4
    curves = [
        ex.PlotSeries(name=text, x=[0, 0.2, 1], y=[0, 0.7, 1], style="steps"),
        ex.PlotSeries(x=[0, 1], y=[0, 1], style="guide"),
        ex.PlotSeries(name="cut", x=[0.2], y=[0.7], style="points", point_labels={0: text}),
    ]
    return [
        ex.TableData(title=f"Table {text}", header=[text, "p"], rows=[[text, 1e-8], ["b", None]]),
        ex.Plot(title=f"Curve {text}", x_label=text, y_label=text, series=curves),
        ex.BarChart(title=f"Bars {text}", label=text, bars={text: 2, "b": -1}),
        ex.BoxPlot(title=f"Boxes {text}", label=text, groups={text: [0, 1, 2, 4, 7]}),
        ex.Heatmap(
            title=f"Heatmap {text}",
            row_label=text,
            column_label=text,
            rows=[text, "b"],
            columns=[text, "b", "c"],
            counts=[[10, 2, 0], [1, 30, 4]],
        ),
        ex.Dendrogram(title=f"Tree {text}", linkage=linkage(points, "ward").tolist(), cut=9),
        ex.NomogramScales(
            title=f"Scales {text}", scales={text: [(0, text), (0.5, "5"), (1, "10")]}
        ),
    ]


def make_results(seed_count=40, text="as printed", include_figures=False):
    """Return a study with two leaks. `text` goes into every field that a spec or GEO can fill."""
    spreads = {
        "as_published": make_spread(0.85, seed_count=seed_count),
        "leak_free": make_spread(0.62, seed_count=seed_count),
        "shuffled": make_spread(0.78, seed_count=seed_count),
        "majority": make_spread(0.5, 0, seed_count),
    }
    rerun, leak_free = spreads["as_published"].mean, spreads["leak_free"].mean
    findings = [
        r.Finding(
            kind=kind,
            step=step,
            message=f"{text} {step} saw the test patients.",
            remedy=text,
            taxonomy=taxonomy,
            parts=["test"],
            patients=51,
            patient_ids=[text, "GSM2"],
            share=fraction * (rerun - leak_free),
            share_error=0.004,
        )
        for kind, step, taxonomy, fraction in [
            ("selection", "top_features", "L1.3 Feature selection on training and test set", 0.99),
            ("preprocessing", "standardize", "L1.2 Pre-processing on training and test set", 0.01),
        ]
    ]
    protocol = [
        r.StepResult(id=name, name=name, role=role, settings=text)
        for name, role in [
            ("standardize", "transform"),
            ("top_features", "select"),
            ("split", "split"),
            ("logistic", "model"),
        ]
    ]
    return r.Results(
        id="six-genes",
        paper=r.Paper(title=text, authors=text, url=text, notes=[text], not_to_hand=[text]),
        main="main",
        cohorts={
            "tnbc": r.CohortResult(
                samples=170,
                features=12634,
                fidelity="original",
                classes={text: 57, "RD": 113},
                flow=[r.FlowRow(rule=text, removed=338, remaining=170)],
                files=[r.FileRecord(path=text, sha256="a" * 64, note=text)],
            )
        },
        claims=[
            r.ClaimResult(
                id="auc",
                of="main.test.auc",
                published="0.756",
                source=text,
                obtained=rerun,
                verdict="compatible" if seed_count >= 40 else "inconclusive",
                tolerance="±0.02",
                margin=0.02,
                spread=spreads["as_published"],
                percentile=4,
                valid=False,
                validity=text,
                alternatives=[r.Alternative(choice=text, obtained=0.76, verdict="reproduced")],
            ),
            r.ClaimResult(
                id="samples", published="170", obtained=170, verdict="reproduced", tolerance="exact"
            ),
            r.ClaimResult(
                id="genes",
                published=["A", "B", "C", "D", text],
                obtained=["A", "B", "C", "D", "E"],
                overlap=0.8,
                verdict="reproduced",
                qualified=True,
                doubts=[text],
            ),
        ],
        contradictions=[
            r.Contradiction(
                published=["0.7005"], message=text, sources=[text], innocent_reading=text
            )
        ],
        analyses={
            "main": r.AnalysisResult(
                cohort="tnbc",
                title=text,
                seeds=seed_count,
                protocol=protocol,
                scores={"test.auc": spreads["as_published"]},
                learned={"top_features.selected": [text]},
                exhibits=make_figure_data(text) if include_figures else [],
            )
        },
        audit={
            "main": r.Audit(
                findings=findings,
                headline="test.auc",
                seeds=seed_count,
                as_published={"test.auc": rerun},
                leak_free={"test.auc": leak_free},
                shuffled={"test.auc": spreads["shuffled"].mean},
                baselines={"majority": {"test.auc": 0.5}},
                spreads=spreads,
                price={
                    "test.auc": r.Price(total=rerun - leak_free, error=0.01, interval=(0.1, 0.3))
                },
                notes=[text],
            )
        },
        departures=[r.Departure(where=text, basis="assumed", what=text, why=text)],
        leak_free_spec="id: six-genes-leak-free\n",
        provenance=r.Provenance(command=f"restudy run {text}", seeds=seed_count),
    )


def render_page_without_figures(results):
    """Return report.md without drawing its figures."""
    figure_cache = SimpleNamespace(
        add_figure=lambda name, description, *_: markup.format_image(
            description, f"figures/{name}.png"
        )
    )
    return render_report_page(results, figure_cache)


def rename_metric(results, metric_name):
    """Return `results` with `metric_name` in place of the AUC in every address."""
    text = results.model_dump_json().replace("test.auc", f"test.{metric_name}")
    return r.Results.model_validate_json(text)
