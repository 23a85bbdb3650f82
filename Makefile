# Variables such as IMG reach the scripts through the environment, so that their text stays text.
.PHONY: help demo demo-olm demo-down test lint bench image deploy bundle-image bundle-run catalog-image generate

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "  make %-14s %s\n", $$1, $$2}' Makefile

demo: ## From a fresh machine to a Ready install on a local cluster
	@hack/demo up

demo-olm: ## The same on kind, with OLM and operator-sdk run bundle
	@hack/demo olm

demo-down: ## Remove the demo's cluster
	@hack/demo down

test: ## Run the tests; TIERS="unit api e2e e2e-full nodes long upgrade faults" chooses among them
	@hack/test $(TIERS)

lint: ## Run the formatter's check and the linters
	@hack/lint

bench: ## Measure the figures in docs/benchmarks.md; PEER=folder adds another operator
	@hack/bench

image: ## Build the operator's image and push it as IMG
	@hack/image

deploy: ## Install the operator from IMG on the current context
	@hack/deploy

bundle-image: ## Build the OLM bundle for IMG and push it as BUNDLE_IMG
	@hack/olm/run bundle-image

bundle-run: ## Install BUNDLE_IMG on the current context with operator-sdk
	@hack/olm/run bundle-run

catalog-image: ## Build an OLM catalog that offers BUNDLE_IMG and push it as CATALOG_IMG
	@hack/olm/run catalog-image

generate: ## Write crds/, bundle/, the chart's files/ and docs/reference.md from the Rust types and deploy/
	cargo build --locked --quiet
	@hack/split-crds
	@hack/olm/run bundle bundle
	@hack/chart-files deploy/helm/karmada-install/files
	cargo run --locked --quiet crds | cargo run --locked --quiet --example reference >docs/reference.md
