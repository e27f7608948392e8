"""What there is to say about each kind of result, in no particular medium."""
