"""The advice: code sets the facts and the limits, and the model chooses and writes within them."""
