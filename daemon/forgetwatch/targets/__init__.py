"""Memory services, a file for each kind, behind the protocol in `base`."""
