"""Classification of single texts and sentence pairs."""
