"""The loops over a problem's arrays: plain Python for a small job, and compiled for a large one."""
