"""Association, intervention and attribution evidence about each phrase, and the verdict derived from it."""
