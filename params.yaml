# docs/configuration.md in the spurless repository explains every key.
seed: 0
precision: auto

task:
  kind: classification
  description: null
  labels: {}

data:
  source: data/catalogue/sample.yaml  # a catalogue entry, or your own file
  columns: {text: null, pair: null, label: null, split: null, group: null, time: null}
  sheet: null
  encoding: null
  rename_labels: {}
  cutoff: null
  date_order: null
  validation_share: 0.15
  test_share: 0.15
  split_seed: 0
  fold: 0
  keep_overlap: false
  max_train_rows: null
  plant: []
  shuffle_labels: false

  slices: []
tests: {}  # more test sets, as name: path

ensemble:
  minilm:
    model: sentence-transformers/all-MiniLM-L6-v2
    learning_rate: 0.0001
    epochs: 4
    token_budget: 250000
  distilbert:
    model: distilbert/distilbert-base-uncased
    learning_rate: 0.00005
    epochs: 1
    token_budget: 60000
  distilroberta:
    model: distilbert/distilroberta-base
    learning_rate: 0.00005
    epochs: 1
    token_budget: 60000

train:
  batch_size: 32
  max_tokens: null  # 256 for a model that spurless trains; a trained model keeps its own limit
  checks: 4
  patience: 2
  validation_rows: 500
  watch_test: false
  devices: 1

features:
  watchlist: []
  rare_words: 600
  max_clusters: 12

candidates:
  min_support: 8
  false_discovery_rate: 0.05
  max_words: 3
  max_phrases: 200
  examples_per_phrase: 1
  max_examples: 16
  random_examples: 8
  explained_tokens: 600

attribute:
  ig_steps: 5
  ig_max_steps: 64
  ig_tolerance: 0.1
  lime_samples: 64

intervene:
  rows: 64
  brief_rows: 16
  min_effect: 0.05
  observed_rows: 2000

language_model:
  model: HuggingFaceTB/SmolLM2-1.7B-Instruct
  url: null  # an OpenAI-compatible endpoint, which then receives your texts

judge:
  by: entailment
  entailment_model: MoritzLaurer/deberta-v3-large-zeroshot-v2.0
  embedding_model: sentence-transformers/all-mpnet-base-v2
  pair_model: MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli

diagnose:
  top_words: 5

perturb:
  max_copies: 1.0

generate:
  rows: 48
  max_kept: null
  max_words: 350

coba:
  words: diagnosis
  min_confidence: 0.98
  retry: true
  gender_swap_share: 0.5
  drop_share: 0
  same_label_share: 0.25

autocad:
  model: google-t5/t5-small
  steps: 200
  masked_share: 0.3

quality:
  rows: 200
  perplexity_model: distilbert/distilgpt2

repair:
  member: minilm
  methods: [auto, coba]
  extra_examples: null
  strengths: [0.2, 0.4, 0.6, 0.8, 1]
  steps: 100
  top_layers: null
  contrastive_weight: 0
  more_seeds: []

evaluate:
  probe_rows: 500
  validation_rows: 2000
  member_rows: 200

compare:
  resamples: 2000
  objective: null
  constraints: []
  max_f1_loss: null
  min_group_rows: 30

# What follows changes no result, so no stage tracks it.
gate:
  max_new_shortcuts: 0
  max_new_undecided: 0
  min_counter_accuracy: 0.7
  max_accuracy_loss: 0.02
  thresholds: []

endpoint:
  concurrency: 8
  retries: 4
  timeout: 120

execution:
  scheduler: null  # a Dask scheduler, whose workers then receive your texts and models
  checkpoint_seconds: 120

device: auto  # or cpu, cuda, mps
batch_tokens: 2048
