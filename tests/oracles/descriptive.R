# Writes descriptive.json. Run in this directory: Rscript descriptive.R
suppressMessages({
  library(pROC)
  library(survival)
  library(ConsensusClusterPlus)
})
set.seed(1)

labels <- rbinom(60, 1, 0.35)
a <- round(rnorm(60, labels), 1)
b <- round(a / 2 + rnorm(60), 1)
compute_roc <- function(scores) roc(labels, scores, direction = "<", levels = 0:1)
test <- roc.test(compute_roc(a), compute_roc(b), method = "delong", paired = TRUE)
delong <- list(labels = labels, a = a, b = b, z = unname(test$statistic), p = test$p.value)

analyze_survival <- function(time, event, group) {
  fit <- suppressWarnings(coxph(Surv(time, event) ~ group, eps = 1e-11, iter.max = 100))
  cox <- summary(fit)
  kaplan_meier <- survfit(Surv(time, event) ~ group)
  name_by_level <- function(key, numbers, levels) setNames(as.list(numbers), paste0(key, ".", levels))
  levels <- sort(unique(group))
  list(time = time, event = event, group = group, expected = c(
    list(p = survdiff(Surv(time, event) ~ group)$pvalue),
    name_by_level("hazard_ratio", cox$conf.int[, 1], levels[-1]),
    name_by_level("hazard_ratio_low", cox$conf.int[, 3], levels[-1]),
    name_by_level("p", cox$coefficients[, 5], levels[-1]),
    name_by_level("event_share_at_end", 1 - kaplan_meier$surv[cumsum(kaplan_meier$strata)], levels)
  ))
}
group <- sample(c("a", "b", "c"), 80, TRUE)
time <- floor(rexp(80, c(a = 0.1, b = 0.25, c = 0.07)[group]))
event <- rbinom(80, 1, 0.7)
survival <- list(
  ties = analyze_survival(time, event, group),
  small_early_group = analyze_survival(c(1, 2, 4, 3, 5:60), rep(1, 60), rep(c("b", "a"), c(3, 57))),
  group_without_events = analyze_survival(time, event * (group != "c"), group)
)

values <- round(matrix(rnorm(36), 3)[rep(1:3, c(12, 10, 8)), ] + rnorm(360, sd = 0.9), 2)
pearson <- as.dist(1 - cor(t(values)))
cluster_hierarchically <- function(distances, method) {
  tree <- hclust(distances, method)
  cut_height <- mean(tree$height) + 1.25 * sd(tree$height)
  list(heights = tree$height, clusters = cutree(tree, h = cut_height))
}
pdf(NULL)
consensus <- suppressMessages(ConsensusClusterPlus(
  t(values), maxK = 4, reps = 4000, pItem = 0.8, distance = "pearson", seed = 1
))[[3]]
clusters <- list(
  values = values,
  euclidean_ward = cluster_hierarchically(dist(values), "ward.D2"),
  pearson_complete = cluster_hierarchically(pearson, "complete"),
  consensus = round(consensus$consensusMatrix, 2),
  consensus_class = unname(consensus$consensusClass)
)

answer <- rep(c("no", "yes"), 40)
groups <- list(
  answer = answer,
  chi_squared_p = chisq.test(group, answer)$p.value,
  yates_p = chisq.test(event, answer)$p.value,
  welch_p = t.test(time[group == "a"], time[group == "b"])$p.value,
  quartiles = unname(quantile(time[group == "b"], 1:3 / 4))
)

jsonlite::write_json(
  list(delong = delong, survival = survival, clusters = clusters, groups = groups),
  "descriptive.json", digits = NA, auto_unbox = TRUE
)
