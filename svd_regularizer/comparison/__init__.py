"""Models measured side by side on hidden ratings."""
