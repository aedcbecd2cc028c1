"""Decision rules: what a trial's drift rates mean for its choice and response time."""
