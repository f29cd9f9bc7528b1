"""Whole studies, from a data frame to standard errors, against the fastest tools in Python and R."""

from functools import partial

from benchmarks import studies
from benchmarks.case import Case, Model
from benchmarks.contestants.studies import FITLINE, GLUM, POLARS_DS, PYFIXEST, RUSTYSTATS, in_r
from benchmarks.objectives import checksum

# Slopes that agree to this share count as the same answer.
SLACK = 1e-3


def numbers(count):
    return " + ".join(f"x{j}" for j in range(count))


def study(name, work, data, peers, target, r_call="", **params):
    return Case(name, work, data, Model(r_call, params), checksum, FITLINE, peers, target, SLACK)


def insured(name, work, column, offset="", peers=(GLUM, RUSTYSTATS), target=5, **params):
    formula = f"{column} ~ {numbers(8)} + g0 + g1 + g2 + g3{offset}"
    return study(
        name, f"{work}, four factors", studies.insurance, peers, target, formula=formula, **params
    )


def absorbing(name, work, data, column, function, target, peers, **params):
    formula = f"{column} ~ {numbers(4)} | worker + firm + year"
    call = f"{function}({formula}, d, cluster = ~worker, lean = TRUE, notes = FALSE)"
    return study(name, work, data, peers, target, call, formula=formula, cluster="worker", **params)


def by_shop(name, work, column, target):
    params = {"formula": f"{column} ~ {numbers(3)}", "by": "shop"}
    return study(name, work, studies.chain_of_shops, (POLARS_DS,), target, **params)


FIXEST = in_r("fixest")
MIXED, LOCAL = (partial(studies.employment, move_anywhere=anywhere) for anywhere in (True, False))

# fmt: off
CASES = [
    insured("table-logistic", "logistic", "left"),
    insured("poisson", "Poisson", "claims", " + offset(log_years)", kind="poisson"),
    insured("gamma", "gamma", "cost", kind="gamma"),
    insured("tweedie", "Tweedie", "paid", kind="tweedie", power=1.5),
    insured("negative-binomial", "negative binomial", "calls", peers=(RUSTYSTATS, FIXEST), target=10,
            r_call=f"fenegbin(calls ~ {numbers(8)} | g0 + g1 + g2 + g3, d, vcov = 'iid')",
            kind="negative_binomial"),
    study("ordinal", "ordinal", studies.questionnaire, (in_r("ordinal"),), 20,
          f"clm(ordered(answer) ~ {numbers(20)}, data = d)",
          formula=f"answer ~ {numbers(20)}", kind="ordinal"),
    study("quantile", "quantile", studies.questionnaire, (in_r("quantreg"),), 3,
          f"rq(amount ~ {numbers(20)}, 0.8, d, method = 'pfn')",
          formula=f"amount ~ {numbers(20)}", quantile=0.8),
    absorbing("absorb-mixed", "absorbed effects, well mixed", MIXED, "wage", "feols", 2.5,
              (FIXEST, *PYFIXEST)),
    absorbing("absorb-poisson", "absorbed effects, Poisson", MIXED, "absences", "fepois", 2.5,
              (FIXEST, *PYFIXEST), kind="poisson"),
    absorbing("absorb-local", "absorbed effects, few movers", LOCAL, "wage", "feols", 4,
              (*PYFIXEST, FIXEST)),
    by_shop("by-linear", "a linear fit for each of 45,000 groups", "sales", 3),
    by_shop("by-logistic", "a logistic fit for each of 45,000 groups", "sold", 20),
]
# fmt: on
