"""scripts/compare."""
