"""Paper B, first study: WOA and its chaotic variants on thirteen functions."""
