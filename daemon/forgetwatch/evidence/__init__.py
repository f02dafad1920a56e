"""Reports, letters, and checking that evidence is unaltered."""
