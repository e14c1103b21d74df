"""transformers' Trainer on a project's rows and settings: `peer_training OUT PRECISION`, inside the project."""

import sys
from typing import Any

from transformers import AutoModelForSequenceClassification, AutoTokenizer, Trainer, TrainingArguments, set_seed

from spurless.config import paths
from spurless.config.settings import load_settings
from spurless.data.schema import DatasetSchema
from spurless.examples import Example, subsample_rows
from spurless.files import read_records
from spurless.models import hardware


def main(output_directory: str, precision: str) -> None:
    settings, train = load_settings(paths.PARAMS), read_records(paths.TRAIN, Example)
    validation = subsample_rows(read_records(paths.VALIDATION, Example), settings.train.validation_rows, settings.seed)
    member, labels = settings.audited_member, DatasetSchema.from_rows(train).labels
    set_seed(settings.seed)
    tokenizer = AutoTokenizer.from_pretrained(member.model, model_max_length=settings.train.max_tokens)
    network = AutoModelForSequenceClassification.from_pretrained(member.model, id2label=dict(enumerate(labels)))

    def encode_rows(rows: list[Example]) -> Any:
        return [{**tokenizer(*row.texts, truncation=True), "labels": labels.index(row.label)} for row in rows]

    arguments = TrainingArguments(
        output_directory,
        per_device_train_batch_size=settings.train.batch_size,
        per_device_eval_batch_size=settings.train.batch_size,
        num_train_epochs=member.epochs,
        learning_rate=member.learning_rate,
        warmup_steps=0.1,
        eval_strategy="epoch",
        save_strategy="no",
        prediction_loss_only=True,
        bf16=precision == "bf16",
        use_cpu=hardware.get_device().type == "cpu",
        disable_tqdm=True,
        report_to="none",
    )
    # Given a tokenizer, the Trainer pads each batch to its longest row.
    trainer = Trainer(
        network,
        arguments,
        train_dataset=encode_rows(train),
        eval_dataset=encode_rows(validation),
        processing_class=tokenizer,
    )
    trainer.train()
    trainer.save_model()


if __name__ == "__main__":
    main(*sys.argv[1:])
