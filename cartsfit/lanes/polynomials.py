"""Minimax approximations, each with its coefficients for exact lanes and then for rough ones."""

from collections.abc import Sequence
from typing import Any

from llvmlite import ir

from cartsfit.lanes.precision import ROUGH
from cartsfit.lanes.vector import primitive


def _polynomial(exact: Sequence[float], rough: Sequence[float]) -> Any:
    """Horner's rule, for coefficients that start with the constant."""

    def emit(builder: ir.IRBuilder, x: ir.Value) -> ir.Value:
        *lower, total = (
            x.type([each] * x.type.count) for each in (rough if x.type == ROUGH.reals else exact)
        )
        for coefficient in reversed(lower):
            total = builder.fadd(
                builder.fmul(total, x, flags=("contract",)), coefficient, flags=("contract",)
            )
        return total

    return primitive(emit)


# fmt: off
# exp(x) for |x| <= log(2) / 2
exp_near_zero = _polynomial(
    (1.0, 1.0, 0.5, 0.16666666718997508, 0.041666666718980845, 0.008333298483754886,
     0.001388885404961482, 0.0001989927395864936, 2.4859578222625295e-05),
    (1.0, 0.9999668197, 0.5000301453, 0.1678750443, 0.0415138948),
)
# 2 atanh(r) / r as a function of r^2, for |r| <= 0.172
log_series = _polynomial(
    (1.9999999999999472, 0.6666666667957926, 0.3999999489183238, 0.28572166145875727,
     0.2217424991007749, 0.19608095639753054),
    (2.0000002376, 0.6665221253, 0.4129688134),
)
# sin(pi x) / x as a function of x^2, for |x| <= 1/2
sine_series = _polynomial(
    (3.141592653589635, -5.167712779987959, 2.550164035906745, -0.5992644339357286,
     0.08214479467064854, -0.007364005472115722, 0.0004474920849077101),
    (3.1415897032, -5.1673677846, 2.5436045676, -0.5583947954),
)
mills_numerator = _polynomial(
    (0.5, 0.618663879599759, 0.37145611284712354, 0.1345682890227486, 0.030844476965581295,
     0.004275195506019446, 0.0002885917374930022),
    (0.5, 0.3015187894, 0.0726663582),
)
mills_denominator = _polynomial(
    (1.0, 2.0352123219506493, 1.8667766755172814, 1.0069645059210228, 0.348029201754446,
     0.07803902740830562, 0.01071632594915532, 0.0007233922090248468),
    (1.0, 1.4021742787, 0.7574867098, 0.182134555),
)
# fmt: on
