# Writes matrices.json: R's model matrices for some rows, and for new rows beyond their range.
# Run from this folder: Rscript matrices.R
library(splines)
i <- 1:23
rows <- data.frame(
  x = round(exp(((7 * i) %% 23) / 8), 2),
  tied = pmin(pmax((5 * i) %% 23, 7), 17),
  z = round(sin(i), 2),
  g = c("a", "b", "c")[1 + i %% 3],
  flag = i %% 5 < 2
)
new <- data.frame(x = c(0.2, 1, 3.3, 15.64, 40), tied = c(-2, 7, 9.5, 17, 30), z = (-2:2) / 2,
                  g = c("a", "b", "c", "a", "b"), flag = c(TRUE, FALSE, TRUE, FALSE, TRUE))
formulas <- c(
  paste0("ns(x, ", c(1:5, 8), ")"), paste0("bs(x, ", c(3, 4, 7), ")"),
  "ns(tied, 5)", "bs(tied, df = 8)", "ns(log(x), df = 3):g", "bs(x, 4, degree = 1)",
  "ns(x, knots = c(6, 2))", "bs(x, knots = c(3, 3), degree = 2)",
  "ns(x, 3, Boundary.knots = c(2, 10))", "bs(x, 5, Boundary.knots = c(2, 10))",
  "x:flag", "0 + flag + g", "x * flag", "g:flag - 1", "flag / x", "g / (x + z)", "(x + z + g)^2",
  "x:I(z > 0)", "I(z > 0 & g != 'a' | !flag) + I(g %in% c('a', 'c')) + factor(g)",
  "log1p(x) + log2(x) + log10(x) + abs(z) + sin(2 * pi * x / 12) + cos(z)"
)

json <- function(values) {
  texts <- if (is.numeric(values)) sprintf("%.12g", values)
           else if (is.logical(values)) tolower(values) else paste0('"', values, '"')
  paste0("[", paste(texts, collapse = ","), "]")
}
object <- function(parts, between = ",") {
  paste0("{", paste0('"', names(parts), '":', parts, collapse = between), "}")
}
matrices <- sapply(formulas, function(right) {
  frame <- suppressWarnings(model.frame(as.formula(paste("~", right)), rows))
  both <- suppressWarnings(model.frame(terms(frame), rbind(rows[1:4, ], new)))
  X <- model.matrix(terms(frame), both)
  paste0("[", paste(apply(X, 2, json), collapse = ","), "]")
})
tables <- c(rows = object(sapply(rows, json)), new = object(sapply(rbind(rows[1:4, ], new), json)))
writeLines(object(c(tables, columns = object(matrices, ",\n")), ",\n"), "matrices.json")
