"""The dense surface model, its template, its prior and its file."""
