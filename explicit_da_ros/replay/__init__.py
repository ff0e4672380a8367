"""Both predictors over recordings, judged by what the recordings show happened next."""
