"""Reading a target: one connection, its calls, and what they showed. No storage here."""
