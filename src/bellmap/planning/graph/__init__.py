"""What can be reached, avoided or repeated, whatever the sizes of the probabilities."""
