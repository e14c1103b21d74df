# What users take away has `persist`, so that the earlier version stays until a whole new one replaces it.
stages:
  # Each stage depends on a checksum of the code that it imports, so an edit reruns only the stages that use it.
  fingerprint:
    cmd: python -m stages fingerprint
    deps:
      - spurless
    params: [task.kind]
    outs:
      - data/derived/fingerprints

  ingest:
    cmd: python -m stages ingest
    deps:
      - ${data.source}
      - data/catalogue
      - data/sample
      - data/derived/fingerprints/ingest
    params: [task.kind, data, tests, "ensemble.${repair.member}"]
    outs:
      - data/derived/train.parquet
      - data/derived/validation.parquet
      - data/derived/validation_revised.parquet
      - data/derived/tests/own-split.parquet
      - data/derived/meanings.json
      - data/derived/provenance.json

  ingest_test:
    foreach: ${tests}
    do:
      cmd: python -m stages ingest_test ${key}
      deps:
        - ${item}
        - data/derived/train.parquet
        - data/derived/validation.parquet
        - data/derived/fingerprints/ingest_test
      params: [task.kind, data]
      outs:
        - data/derived/tests/${key}.parquet

  ingest_extra:
    # DVC has no optional dependency. If repair.extra_examples is null, both keys read `path_None` and the second wins.
    foreach:
      rows:
        path_None: ${repair.extra_examples}
        path_${repair.extra_examples}: data/derived/provenance.json
    do:
      cmd: python -m stages ingest_extra
      deps:
        - ${item.path_None}
        - data/derived/train.parquet
        - data/derived/validation.parquet
        - data/derived/validation_revised.parquet
        - data/derived/tests
        - data/derived/fingerprints/ingest_extra
      params: [task.kind, data, tests, repair.extra_examples]
      outs:
        - data/derived/extra_examples.parquet

  train:
    foreach: ${ensemble}
    do:
      cmd: python -m stages train ${key}
      deps:
        - data/derived/train.parquet
        - data/derived/validation.parquet
        - data/derived/tests/own-split.parquet
        - data/derived/fingerprints/train
      params: [seed, precision, task.kind, train, repair.member, "ensemble.${key}"]
      outs:
        - models/members/${key}

  clusters:
    cmd: python -m stages clusters
    deps:
      - models/members
      - data/derived/train.parquet
      - data/derived/validation.parquet
      - data/derived/fingerprints/clusters
    params:
      [seed, precision, task.kind, ensemble, repair.member, features.rare_words, features.max_clusters,
       candidates.min_support, candidates.false_discovery_rate, judge]
    outs:
      - data/derived/clusters.json

  candidates:
    cmd: python -m stages candidates
    deps:
      - models/members/${repair.member}
      - data/derived/train.parquet
      - data/derived/clusters.json
      - data/previous.json
      - verdicts.yaml
      - data/derived/fingerprints/candidates
    params:
      [seed, precision, task.kind, features.watchlist, candidates.min_support, candidates.false_discovery_rate,
       candidates.max_words, candidates.max_phrases]
    outs:
      - data/derived/candidates.json

  screen:
    cmd: python -m stages screen
    deps:
      - models/members/${repair.member}
      - data/derived/validation.parquet
      - data/derived/candidates.json
      - data/derived/fingerprints/screen
    params: [seed, precision, task.kind, intervene]
    outs:
      - data/derived/screening.json

  judge:
    cmd: python -m stages judge
    deps:
      - data/derived/train.parquet
      - data/derived/meanings.json
      - data/derived/candidates.json
      - data/derived/screening.json
      - data/derived/fingerprints/judge
    params: [precision, task, judge, language_model, intervene.min_effect]
    outs:
      - data/derived/opinions.json

  intervene:
    foreach: ${ensemble}
    do:
      cmd: python -m stages intervene ${key}
      deps:
        - models/members/${key}
        - data/derived/train.parquet
        - data/derived/validation.parquet
        - data/derived/candidates.json
        - data/derived/screening.json
        - data/derived/opinions.json
        - data/derived/fingerprints/intervene
      params: [seed, precision, task.kind, repair.member, intervene.rows, intervene.brief_rows]
      outs:
        - data/derived/interventions/${key}.json

  select:
    cmd: python -m stages select
    deps:
      - data/derived/train.parquet
      - data/derived/candidates.json
      - data/derived/screening.json
      - data/derived/opinions.json
      - data/derived/interventions
      - data/previous.json
      - verdicts.yaml
      - data/derived/fingerprints/select
    params: [seed, ensemble, repair.member, features.watchlist, candidates, intervene.min_effect]
    outs:
      - data/derived/explained_rows.parquet

  attribute:
    foreach: ${ensemble}
    do:
      cmd: python -m stages attribute ${key}
      deps:
        - models/members/${key}
        - data/derived/explained_rows.parquet
        - data/derived/fingerprints/attribute
      params: [seed, precision, task.kind, attribute]
      outs:
        - data/derived/attributions/${key}.json

  diagnose:
    cmd: python -m stages diagnose
    deps:
      - verdicts.yaml
      - data/previous.json
      - data/derived/candidates.json
      - data/derived/explained_rows.parquet
      - data/derived/screening.json
      - data/derived/opinions.json
      - data/derived/attributions
      - data/derived/interventions
      - data/derived/fingerprints/diagnose
    params: [ensemble, repair.member, features.watchlist, intervene.min_effect, diagnose]
    outs:
      - reports/shortcuts.json: {persist: true}
      - data/derived/diagnosis.json
      - data/derived/to_repair.json
      - data/derived/verdicts.yaml

  early_report:
    cmd: python -m stages early_report
    deps:
      - data/previous.json
      - reports/shortcuts.json
      - models/members
      - data/derived/provenance.json
      - data/derived/diagnosis.json
      - data/derived/explained_rows.parquet
      - data/derived/attributions
      - data/derived/train.parquet
      - data/derived/meanings.json
      - data/derived/verdicts.yaml
      - data/derived/fingerprints/early_report
    params:
      [seed, precision, task, data, tests, ensemble, train, features, candidates, attribute, intervene, judge,
       diagnose, repair.member]
    outs:
      - reports/diagnosis.html: {persist: true}
      - data/derived/previous.json

  sources:
    cmd: python -m stages sources
    deps:
      - ${data.source}
      - data/catalogue
      - models/members
      - reports/shortcuts.json
      - data/derived/train.parquet
      - data/derived/meanings.json
      - data/derived/fingerprints/sources
    params:
      [seed, precision, task, data, ensemble, attribute, judge, language_model, diagnose, repair.member, repair.methods,
       generate.rows, generate.max_words, coba.words]
    outs:
      - data/derived/sources.json

  perturb:
    foreach: ${repair.methods}
    do:
      cmd: python -m stages perturb ${item}
      deps:
        - models/members/${repair.member}
        - data/derived/train.parquet
        - data/derived/validation.parquet
        - data/derived/meanings.json
        - data/derived/candidates.json
        - data/derived/to_repair.json
        - data/derived/sources.json
        - data/derived/extra_examples.parquet
        - data/derived/fingerprints/perturb
      params:
        [seed, precision, task, train, language_model, judge, perturb, generate.max_kept, coba, autocad,
         repair.extra_examples]
      outs:
        - data/derived/new_rows/${item}.parquet
        - data/derived/specs/${item}.json
        - data/derived/attempts/${item}.json

  quality:
    foreach: ${repair.methods}
    do:
      cmd: python -m stages quality ${item}
      deps:
        - data/derived/train.parquet
        - data/derived/new_rows/${item}.parquet
        - data/derived/fingerprints/quality
      params: [seed, quality]
      outs:
        - data/derived/quality/${item}.json

  retrain:
    foreach: ${repair.methods}
    do:
      cmd: python -m stages retrain ${item}
      deps:
        - models/members/${repair.member}
        - data/derived/train.parquet
        - data/derived/validation.parquet
        - data/derived/tests/own-split.parquet
        - data/derived/specs/${item}.json
        - data/derived/fingerprints/retrain
      params: [seed, precision, task.kind, train, perturb, repair.steps, repair.top_layers, repair.contrastive_weight, "ensemble.${repair.member}"]
      outs:
        - models/retrained/${item}
        - models/controls/${item}

  train_again:
    foreach: ${repair.more_seeds}
    do:
      cmd: python -m stages train_again ${item}
      deps:
        - data/derived/train.parquet
        - data/derived/validation.parquet
        - data/derived/tests/own-split.parquet
        - data/derived/fingerprints/train_again
      params: [seed, precision, task.kind, train, repair.member, "ensemble.${repair.member}"]
      outs:
        - models/retrained/baseline-${item}

  retrain_again:
    matrix:
      method: ${repair.methods}
      offset: ${repair.more_seeds}
    cmd: python -m stages retrain_again ${item.method} ${item.offset}
    deps:
      - models/retrained/baseline-${item.offset}
      - data/derived/train.parquet
      - data/derived/validation.parquet
      - data/derived/tests/own-split.parquet
      - data/derived/specs/${item.method}.json
      - data/derived/fingerprints/retrain_again
    params: [seed, precision, task.kind, train, perturb, repair.steps, repair.top_layers, repair.contrastive_weight, "ensemble.${repair.member}"]
    outs:
      - models/retrained/${item.method}-${item.offset}
      - models/controls/${item.method}-${item.offset}

  evaluate:
    cmd: python -m stages evaluate
    deps:
      - models/members
      - models/retrained
      - models/controls
      - data/derived/tests
      - data/derived/train.parquet
      - data/derived/validation.parquet
      - data/derived/validation_revised.parquet
      - data/derived/provenance.json
      - data/derived/to_repair.json
      - data/derived/specs
      - data/derived/fingerprints/evaluate
    params:
      [seed, precision, task.kind, tests, ensemble, repair, evaluate, compare.objective, compare.constraints,
       compare.max_f1_loss, compare.min_group_rows]
    outs:
      - data/derived/predictions.parquet
      - data/derived/strengths.json
      - data/derived/counter.parquet
      - data/derived/attention.json

  compare:
    cmd: python -m stages compare
    deps:
      - data/derived/predictions.parquet
      - data/derived/strengths.json
      - data/derived/fingerprints/compare
    params: [seed, repair, compare]
    outs:
      - data/derived/comparison.json

  explain_repair:
    cmd: python -m stages explain_repair
    deps:
      - models/members/${repair.member}
      - models/retrained
      - data/derived/tests
      - data/derived/to_repair.json
      - data/derived/predictions.parquet
      - data/derived/strengths.json
      - data/derived/comparison.json
      - data/derived/fingerprints/explain_repair
    params: [seed, precision, task.kind, tests, repair.member, attribute]
    outs:
      - data/derived/repair_examples.json

  export:
    cmd: python -m stages export
    deps:
      - ${data.source}
      - data/previous.json
      - reports/shortcuts.json
      - models/members
      - data/derived/provenance.json
      - data/derived/diagnosis.json
      - data/derived/explained_rows.parquet
      - data/derived/attributions
      - models/retrained
      - data/derived/train.parquet
      - data/derived/comparison.json
      - data/derived/repair_examples.json
      - data/derived/meanings.json
      - data/derived/attention.json
      - data/derived/specs
      - data/derived/strengths.json
      - data/derived/attempts
      - data/derived/quality
      - data/derived/verdicts.yaml
      - data/derived/fingerprints/export
    params: [task, data, tests, ensemble, repair]
    outs:
      - models/best: {persist: true}
      - data/repaired: {persist: true}

  report:
    cmd: python -m stages report
    deps:
      - data/previous.json
      - reports/shortcuts.json
      - models/members
      - data/derived/provenance.json
      - data/derived/diagnosis.json
      - data/derived/explained_rows.parquet
      - data/derived/attributions
      - models/retrained
      - data/derived/train.parquet
      - data/derived/comparison.json
      - data/derived/repair_examples.json
      - data/derived/meanings.json
      - data/derived/attention.json
      - data/derived/specs
      - data/derived/strengths.json
      - data/derived/attempts
      - data/derived/quality
      - data/derived/verdicts.yaml
      - data/derived/fingerprints/report
    params:
      [seed, precision, task, data, tests, ensemble, train, features, candidates, attribute, intervene, judge,
       diagnose, perturb, language_model, coba, repair, evaluate, compare]
    outs:
      - reports/report.html: {persist: true}
    metrics:
      - reports/metrics.json: {cache: false, persist: true}
      - reports/headline.json: {cache: false, persist: true}
    # Not in a top-level `plots` section: `dvc exp save` forces those files into git, and reliance.json quotes phrases.
    plots:
      - reports/plots/accuracy.json:
          persist: true
          title: Accuracy
          template: bar_horizontal
          x: accuracy
          y: model_and_set
      - reports/plots/reliance.json:
          persist: true
          title: Share of the right answer's probability lost by the edit of a feature
          template: bar_horizontal_sorted
          x: loss
          y: phrase
      - reports/plots/training.json:
          persist: true
          title: The baseline's validation accuracy
          x: step
          y: accuracy
