"""The old name, until its last caller has moved."""

from cartsfit.sampler.threads import Threads

Crew = Threads
