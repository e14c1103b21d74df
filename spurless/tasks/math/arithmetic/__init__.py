"""Parsing of word problems: numbers, question boundaries and equations."""
