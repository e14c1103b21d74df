"""Word importance by Integrated Gradients and LIME."""
