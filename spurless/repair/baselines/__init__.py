"""The published methods that CoBA is compared with."""
