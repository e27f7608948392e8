"""Grading a folder of Q-tables and policies, with the model solved once.

folder     the files that were handed in, without system clutter
grade      reads and audits each of them, and lets no failure stop the rest
feedback   an audit as a few sentences for the student
"""
