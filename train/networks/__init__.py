"""The networks that learners train: our own, the user's, and pieces to build one from."""
