"""New rows recombined from the training data and labelled by the judge, without text generation."""

MIN_LABEL_CONFIDENCE = 0.9
