"""The loop from timer samples to a faster program, beside instrumented PGO."""
