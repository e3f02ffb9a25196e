"""One module or folder for each toolkit's lists. `catalogue` names them, and docs/nbest.md describes them."""
