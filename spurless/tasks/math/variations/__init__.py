"""Rule-based transformations of word problems and their equations. docs/word-problems.md lists them."""
