"""Learn from a teacher's value of every move, on the student's own positions."""
