# Writes dispersion_trends.json: DESeq2 on counts with and without a parametric trend.
# Run in this directory: Rscript dispersion_trends.R
suppressMessages({library(DESeq2); library(jsonlite)})

simulate_and_test <- function(seed, sample_count, compute_dispersion) {
  set.seed(seed)
  gene_count <- 250
  labels <- rep(0:1, each = sample_count / 2)
  base_means <- exp(runif(gene_count, 2, 8))
  log2_fold_changes <- rnorm(gene_count, 0, 1.5) * (runif(gene_count) < 0.2)
  means <- outer(base_means, exp(rnorm(sample_count, 0, 0.3))) * 2^outer(log2_fold_changes, labels)
  dispersions <- compute_dispersion(base_means) * exp(rnorm(gene_count, 0, 0.3))
  counts <- matrix(rnbinom(length(means), mu = means, size = 1 / dispersions), gene_count)
  counts[1:3, 1] <- 200L * (counts[1:3, 1] + 1L)  # Outliers: with 7 samples a class, they are refitted.
  data <- DESeqDataSetFromMatrix(counts, data.frame(group = factor(labels)), ~group)
  fit <- DESeq(data, quiet = TRUE)
  tests <- results(fit, alpha = 0.05)
  list(
    fit_type = attr(dispersionFunction(fit), "fitType"), counts = t(counts), labels = labels,
    log2_fold_change = signif(tests$log2FoldChange, 6),
    p = signif(tests$pvalue, 6), adjusted_p = signif(tests$padj, 6)
  )
}

write_json(list(
  version = format(packageVersion("DESeq2")),
  cases = list(
    decreasing = simulate_and_test(1, 10, function(base_mean) 0.1 + 3 / base_mean),
    increasing = simulate_and_test(2, 10, function(base_mean) 0.04 * base_mean^0.35),
    peaked = simulate_and_test(3, 16, function(base_mean) 0.05 + 0.5 * exp(-(log(base_mean) - 6)^2 / 2))
  )
), "dispersion_trends.json", digits = NA, auto_unbox = TRUE, na = "null")
