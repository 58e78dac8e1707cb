"""Takes in what is posted over HTTP."""
