"""What the daemon does with requests and erasures."""
