"""One self-contained HTML page of figures, verdicts and errata."""
