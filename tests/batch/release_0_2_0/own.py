from cartsfit.models import LOG, Column, Parameter, WienerModel, prior, wiener


class Dots(WienerModel):
    responses = ("left", "right")
    columns = (Column("evidence", "number"),)
    segment = None
    parameters = (
        Parameter("v"),
        Parameter("a", LOG),
        Parameter("t0", LOG, prior=prior("normal(0, 1.4)"), pooled=False),
    )

    @staticmethod
    def recursion(p, trials, out):
        for i in range(len(trials)):
            wiener(out, i, p.v * trials[i].evidence, p.a, 0.5, p.t0)
