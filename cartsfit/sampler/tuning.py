import json, os, types

T = types.SimpleNamespace(
    anneal_de=6,
    anneal_ind=3,
    anneal_k=2,
    inflate=1.1,
    keep=0.5,
    particles=192,
    group_particles=64,
    k=10,
    group_k=3,
    sample=6000,
    group_sample=2000,
    rounds=15,
    lone="ID",
    plan="IN ID IN IR",
    recoil=0.8,
    directions=6,
    power=1,
    accept=0.3,
    older=0.15,
)
T.__dict__.update(eval("dict(%s)" % os.environ.get("TUNE", "")))
