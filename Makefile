export CGO_ENABLED := 0

LINTER := github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0

.PHONY: build deps test lint generate

build:
	go build -o dist/rea ./cmd/rea

deps:
	.ci/install

test: deps build
	REA_TEST_STRICT=1 REA_TEST_BINARY=$(CURDIR)/dist/rea go test -count=1 -timeout 20m ./...

lint:
	go vet ./...
	GOOS=darwin go build ./cmd/... ./internal/...
	GOOS=windows go build ./cmd/... ./internal/...
	go run $(LINTER) run

generate:
	go generate ./...
