"""Stage `report`: metrics.json, headline.json, plots, the HTML report and a summary in the terminal."""

import logging

from spurless.config import paths
from spurless.config.settings import Settings
from spurless.files import write_text
from spurless.pipeline.artifacts import load_audit_artifacts
from spurless.pipeline.store import ArtifactStore
from spurless.report import headline, metrics_export, page, terminal


def run_stage(settings: Settings, store: ArtifactStore) -> None:
    """Render the audit in `store`, which was made with `settings`."""
    for directory in (paths.ATTEMPTS, paths.QUALITY):
        store.prune_stale_outputs(directory, settings.repair.methods, ".json")
    audit = load_audit_artifacts(settings, store.directory)
    write_text(store / paths.REPORT, page.render_page(audit))
    for name, table in metrics_export.build_plot_tables(audit).items():
        store.write_artifact(paths.PLOTS / f"{name}.json", table)
    store.write_artifact(paths.METRICS, metrics_export.build_metrics(audit))
    store.write_artifact(paths.HEADLINE, headline.build_headline(audit))
    summary = terminal.format_summary(audit)
    logging.getLogger(__name__).info("\n%s\nReport: %s. Recommended model: %s.\n", summary, paths.REPORT, paths.BEST)
