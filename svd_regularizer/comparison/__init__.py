"""Models measured side by side on one split."""
