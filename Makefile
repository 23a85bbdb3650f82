# Variables reach the scripts through the environment, so that their text stays text.
export IMG PULL_SECRET

.PHONY: help demo demo-down test lint bench image deploy crds

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "  make %-10s %s\n", $$1, $$2}' Makefile

demo: ## From a fresh machine to a Ready install on a local cluster
	@hack/demo up

demo-down: ## Remove the demo's cluster
	@hack/demo down

test: ## Run the tests; TIERS="unit api e2e" chooses among them
	@hack/test $(TIERS)

lint: ## Run the formatter's check and the linters
	@hack/lint

bench: ## Measure the figures in docs/benchmarks.md; PEER=folder adds another operator
	@hack/bench

image: ## Build the operator's image and push it as IMG
	@hack/image "$$IMG"

deploy: ## Install the operator from IMG on the current context
	@hack/deploy "$$IMG" "$$PULL_SECRET"

crds: ## Generate crds/ from the Rust types
	cargo run --locked --quiet -- crds >crds/karmadainstalls.yaml.new
	mv crds/karmadainstalls.yaml.new crds/karmadainstalls.yaml
