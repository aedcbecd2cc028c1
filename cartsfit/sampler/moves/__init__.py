"""The transition kernels. Each is a `Move`; all but migration are reversible and keep the posterior."""
