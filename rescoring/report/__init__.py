"""What a run found: as figures, as tables, and as one HTML page."""
