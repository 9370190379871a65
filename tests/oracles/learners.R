# Writes learners.json. Run in this directory: Rscript learners.R
suppressMessages({library(glmnet); library(gbm); library(nnet); library(caret); library(jsonlite)})
set.seed(1)
x <- matrix(rnorm(80 * 90), 80) + rnorm(80) / 2
x <- round(sweep(x, 2, runif(90, 0.5, 2), "*") + 1, 2)
signal <- x[, 1] - x[, 2] + x[, 3] / 2 + rnorm(80)
y <- as.integer(signal > quantile(signal, 0.6))
y3 <- as.integer(cut(signal, quantile(signal, c(0, 0.3, 0.6, 1)), include.lowest = TRUE)) - 1
narrow <- x[, 1:6]
folds <- rep(1:5, 16)
output <- list(x = x, y = y, y3 = y3, folds = folds)

output$glm <- unname(summary(glm(y ~ narrow, family = binomial))$coefficients)
output$lm <- unname(summary(lm(y ~ narrow))$coefficients)
output$roc <- filterVarImp(data.frame(narrow), factor(y))[, 1]

output$caret_lambda <- unique(getModelInfo("^glmnet$")[[1]]$grid(narrow, factor(y), 3)$lambda)
output$elastic_net <- lapply(c(0, 0.1, 0.55, 1), function(alpha) {
  fit_glmnet <- function(...) glmnet(alpha = alpha, lambda = 0.03, thresh = 1e-14, ...)
  list(alpha = alpha,
       coefficients = as.numeric(coef(fit_glmnet(x, y, family = "binomial"))),
       scores3 = unname(predict(fit_glmnet(narrow, y3, family = "multinomial"), narrow[1:8, ],
                                type = "response")[, , 1]))
})
cross_validate_lasso <- function(outcome, family) {
  cv <- cv.glmnet(x, outcome, family = family, foldid = folds, thresh = 1e-12)
  beta <- cv$glmnet.fit$beta
  is_selected <- if (is.list(beta)) Reduce(`|`, lapply(beta, `!=`, 0)) else beta != 0
  list(lambda = cv$lambda, deviance = cv$cvm, error = cv$cvsd, min = cv$lambda.min,
       one_se = cv$lambda.1se, kept = lapply(1:60, function(i) I(unname(which(is_selected[, i])) - 1)))
}
output$lasso <- list(cross_validate_lasso(y, "binomial"), cross_validate_lasso(y3, "multinomial"))

fit_gbm <- function(outcome, distribution = "bernoulli", ...) {
  suppressWarnings(gbm(outcome ~ ., distribution, data.frame(outcome, narrow), n.trees = 30,
                       interaction.depth = 3, shrinkage = 0.1, n.minobsinnode = 5, ...))
}
predict_holdout <- function(fit) drop(predict(fit, data.frame(x[1:20, 7:12]), 30, type = "response"))
unbagged <- fit_gbm(y, bag.fraction = 1)
bagged <- replicate(400, predict_holdout(fit_gbm(y)))
bagged3 <- replicate(400, predict_holdout(fit_gbm(factor(y3), distribution = "multinomial"))[, 3])
output$gbm <- list(scores = predict_holdout(unbagged), influence = unname(relative.influence(unbagged, 30)),
                mean = list(rowMeans(bagged), rowMeans(bagged3)),
                sd = list(apply(bagged, 1, sd), apply(bagged3, 1, sd)))

output$nnet <- lapply(list(y, y3), function(outcome) {
  start <- round(runif(21 + if (max(outcome) == 1) 4 else 12, -0.7, 0.7), 3)
  fit_network <- function(...) nnet(factor(outcome) ~ narrow, size = 3, trace = FALSE, ...)
  scores <- replicate(300, {
    fitted <- fit_network(decay = 1e-4)$fitted.values
    -mean(log(pmax(1e-3, if (ncol(fitted) == 1) abs(1 - outcome - fitted) else
      fitted[cbind(1:80, outcome + 1)])))
  })
  list(start = start, early = fit_network(Wts = start, decay = 0.1, maxit = 15)$wts,
       final = fit_network(Wts = start, decay = 0.1)$wts, losses = round(scores, 4))
})
output$versions <- sapply(c("glmnet", "gbm", "nnet", "caret"), packageDescription, fields = "Version",
                       simplify = FALSE)
write_json(output, "learners.json", digits = I(10), auto_unbox = TRUE)
