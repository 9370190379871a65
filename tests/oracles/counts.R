# Writes counts.json: the results of edgeR, sva and DESeq2.
# Run in this directory: Rscript counts.R DATA_DIRECTORY
suppressMessages({library(edgeR); library(DESeq2); library(sva); library(jsonlite)})

set.seed(1)
gene_count <- 200
batch <- rep(1:2, c(5, 7))
means <- outer(exp(rnorm(gene_count, 3, 2)), exp(rnorm(12, 0, 0.4))) *
  exp(outer(rnorm(gene_count, 0, 0.5), batch - 1))
counts <- matrix(rnbinom(length(means), mu = means, size = 5), gene_count)
sparse <- counts * (seq_len(gene_count) <= 40) * (runif(length(counts)) < 0.5)
sparse[cbind(41:gene_count, rep_len(1:12, gene_count - 40))] <- 1
dge_list <- calcNormFactors(DGEList(counts))
design <- model.matrix(~ factor(batch))
with_dispersions <- estimateGLMTagwiseDisp(estimateGLMCommonDisp(dge_list, design), design, trend = FALSE)
edger_table <- glmLRT(glmFit(with_dispersions, design))$table

data_directory <- file.path(commandArgs(TRUE)[1], "tcga-brca")
tcga <- as.matrix(read.delim(file.path(data_directory, "counts.tsv.gz"), row.names = 1, check.names = FALSE))
samples <- read.delim(file.path(data_directory, "samples.tsv"), row.names = 1)
tumours <- samples[samples$sample_type == "Primary Tumor", ]
labelled <- tumours[tumours$er_status_by_ihc %in% c("Negative", "Positive"), ]
labelled$er <- factor(labelled$er_status_by_ihc)
fit <- DESeq(DESeqDataSetFromMatrix(tcga[, rownames(labelled)], labelled, ~er), quiet = TRUE)
significant <- subset(results(fit, alpha = 0.05), padj < 0.05 & abs(log2FoldChange) >= 1)

write_json(list(
  versions = sapply(c("edgeR", "sva", "DESeq2"), function(p) format(packageVersion(p))),
  counts = t(counts), batch = batch, factors = dge_list$samples$norm.factors,
  sparse = t(sparse), sparse_factors = calcNormFactors(sparse),
  log_cpm = t(round(cpm(dge_list, log = TRUE, prior.count = 1)[1:30, ], 8)),
  edger_log2_fold_change = signif(edger_table$logFC, 6), edger_p = signif(edger_table$PValue, 6),
  combat_seq = t(ComBat_seq(counts, batch)),
  tcga_factors = unname(calcNormFactors(tcga[, rownames(tumours)])),
  tcga_er_genes = as.integer(substr(rownames(significant), 5, 15))
), "counts.json", digits = 12)
