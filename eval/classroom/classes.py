"""The former home of some names that are now in `exports` and `roster`."""

from fivecrowns_env.eval.classroom.exports import Student, Submission
from fivecrowns_env.eval.classroom.roster import ROSTER, write_roster

__all__ = ["ROSTER", "Student", "Submission", "write_roster"]
