"""Task activations, shaped by practice, that drive a race among the responses."""
