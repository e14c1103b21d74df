"""The default repair on natural and planted shortcuts, beside GroupDRO and Fairlearn."""
