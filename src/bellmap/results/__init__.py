"""What solving, learning and grading return: plain data."""
