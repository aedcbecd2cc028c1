"""What cartsfit does, one function for each verb. The command line and Python users both call these."""
