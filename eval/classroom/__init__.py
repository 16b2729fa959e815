"""A class's submissions, grades and pages."""
