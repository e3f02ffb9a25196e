"""Tables with a header, in CSV or TSV."""
