# Writes expected.json from cases.json. In this folder, first write the tables, and then run it:
#   python test_against_r.py FOLDER && Rscript make_expected.R FOLDER
folder <- commandArgs(trailingOnly = TRUE)[1]
invisible(Sys.setlocale("LC_COLLATE", "C"))
tight <- glm.control(epsilon = 1e-14, maxit = 500)

# glm takes its errors from the last step but one, so it starts again from its own optimum.
twice <- function(fit) {
  first <- update(fit, control = tight)
  update(first, start = unname(coef(first)), control = tight)
}

# confint() interpolates the profile. This finds its roots.
exact_profile <- function(m) {
  X <- model.matrix(m)
  t(sapply(seq_along(coef(m)), function(j) {
    excess <- function(b) {
      held <- glm.fit(X[, -j, drop = FALSE], m$y, offset = b * X[, j], family = family(m), control = tight)
      held$deviance - m$deviance - qchisq(0.95, 1)
    }
    reach <- 4 * sqrt(vcov(m)[j, j])
    sapply(c(-1, 1), function(side) uniroot(excess, sort(coef(m)[j] + c(0, side * reach)), tol = 1e-12)$root)
  }))
}

expected <- lapply(jsonlite::read_json("cases.json"), function(case) {
  d <<- read.csv(file.path(folder, paste0(sub("/", "-", case$data), ".csv")), stringsAsFactors = TRUE, na.strings = "")
  for (name in names(case$derive)) d[[name]] <<- eval(str2lang(case$derive[[name]]), d)
  m <- eval(str2lang(case$r), globalenv())
  value <- function(code, usual) eval(str2lang(if (is.null(code)) usual else as.character(code)))
  b <- unname(value(case[["coef"]], "coef(m)"))
  se <- unname(sqrt(diag(value(case$vcov, "vcov(m)"))))
  fixed <- inherits(m, "glm") && grepl("^(binomial|poisson|Negative)", family(m)$family)
  usual <- "b + outer(se, qt(c(0.025, 0.975), value(case$df, if (fixed) 'Inf' else 'df.residual(m)')))"
  limits <- unname(value(case$limits, usual))
  found <- list(coef = b, ci_low = limits[, 1], ci_high = limits[, 2])
  if (is.null(case$limits)) found$se <- se
  if (isTRUE(case$effects)) {
    slopes <- marginaleffects::avg_slopes(m, numderiv = "fdcenter")
    found$effects <- data.frame(column = slopes$term, estimate = slopes$estimate, se = slopes$std.error)
  }
  found
})
jsonlite::write_json(expected, "expected.json", digits = I(12), pretty = TRUE)
