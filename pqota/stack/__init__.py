"""The five services that a run drives: started here, or already running."""
