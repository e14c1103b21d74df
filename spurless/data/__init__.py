"""Reading, validating and splitting labelled data, and the row types that the pipeline shares."""
