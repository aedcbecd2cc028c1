"""What cartsfit does, one function for each verb. The command line and Python users both call these."""

# The command line reads these before it loads anything heavy.
THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
DRAWS_RANGE = (40, 20_000)
PREDICTION_DRAWS = 200
COMPARISON_DRAWS = 1000
