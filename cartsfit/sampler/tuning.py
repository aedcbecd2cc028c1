import os, types

T = types.SimpleNamespace(
    anneal_de=4,
    anneal_ind=3,
    inflate=1.1,
    particles=192,
    group_particles=64,
    strided=0.125,
    anneal_warp=1,
    k=8,
    group_k=3,
    sample=6000,
    group_sample=2000,
    lone="IID",
    plan="IINIDIIR",
)
T.__dict__.update(eval("dict(%s)" % os.environ.get("TUNE", "")))
