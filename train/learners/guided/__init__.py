"""The guided learner: a critic that sees every hand teaches a policy that does not."""
