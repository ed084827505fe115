"""One run: request -> plan -> fit -> test -> record; the store of records; and loading a run back."""
