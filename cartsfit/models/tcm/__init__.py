"""The temporal context model of continuous associative recognition."""
