# Writes microarray.json. Run in the project's root directory: Rscript tests/oracles/microarray.R
# Matrices are stored as samples x features.
suppressMessages({library(limma); library(sva)})
set.seed(1)
gene_count <- 16
batch <- sample(rep(c("a", "b", "c"), c(8, 6, 4)))
sample_count <- length(batch)
age <- round(runif(sample_count, 30, 70))
stage <- rep(c("I", "II", "III"), length.out = sample_count)
label <- rep(0:1, length.out = sample_count)

x <- matrix(rnorm(gene_count * sample_count, 8, exp(rnorm(gene_count, 0, 0.6))), gene_count)
x <- x + outer(rnorm(gene_count, 0, 2), label) + outer(rnorm(gene_count, 0, 0.02), age)
for (b in unique(batch)) x[, batch == b] <- x[, batch == b] * runif(gene_count, 0.8, 1.3) + rnorm(gene_count)
x <- round(x, 2)
with_constants <- x
with_constants[1, ] <- 7.1
with_constants[2, batch == "c"] <- 3.3
singleton_batch <- replace(batch, 1, "d")
two_batches <- ifelse(batch == "a", "a", "new")
covariates <- model.matrix(~ age + stage)
# Equal variances in every gene make the prior's degrees of freedom infinite.
equal_variances <- round(t(scale(t(x))), 2)

run_combat <- function(...) t(suppressMessages(ComBat(...)))
run_ebayes <- function(values, groups) {
  design <- model.matrix(~ factor(groups))
  fit <- suppressWarnings(eBayes(lmFit(values, design)))
  table <- topTable(fit, coef = 2:ncol(design), number = Inf, sort.by = "none")
  list(f = if (ncol(design) == 2) table$t^2 else table$F, difference = table[[1]],
       p = table$P.Value, adjusted_p = table$adj.P.Val, finite_prior = is.finite(fit$df.prior))
}

jsonlite::write_json(list(
  versions = list(limma = format(packageVersion("limma")), sva = format(packageVersion("sva"))),
  x = t(x), flat = t(with_constants), even = t(equal_variances), label = label,
  columns = list(batch = batch, lone = singleton_batch, two = two_batches, age = as.character(age), stage = stage),
  combat = list(
    plain = run_combat(x, batch),
    covariates = run_combat(x, batch, covariates),
    reference = run_combat(x, batch, ref.batch = "b"),
    constant = run_combat(with_constants, batch),
    lone = run_combat(x, singleton_batch),
    everything = run_combat(with_constants, singleton_batch, covariates, ref.batch = "a"),
    two = run_combat(x, two_batches, ref.batch = "a")
  ),
  remove_batch = t(removeBatchEffect(with_constants, singleton_batch)),
  quantiles = t(normalizeQuantiles(x)),
  tied_quantiles = t(normalizeQuantiles(round(x))),
  moderated = list(
    plain = run_ebayes(x, label), constant = run_ebayes(with_constants, label), even = run_ebayes(equal_variances, label),
    stage = run_ebayes(x, stage), even_stage = run_ebayes(equal_variances, stage),
    one_stage = run_ebayes(x, stage == "II")
  )
), "tests/oracles/microarray.json", digits = I(12), auto_unbox = TRUE)
