"""What the API, the page, the metrics and the reports show. Reads only."""
