export CGO_ENABLED := 0

LINTER := github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0

.PHONY: build deps test test-live lint cross generate

build:
	go build -o dist/rea ./cmd/rea

deps:
	.ci/install

test: deps build
	REA_TEST_STRICT=1 REA_TEST_BINARY=$(CURDIR)/dist/rea go test -count=1 -timeout 20m ./...

# Real n8n and llama-server: several GB, kept in $REA_LIVE_DIR, and so outside CI.
test-live: build
	REA_TEST_STRICT=1 REA_TEST_BINARY=$(CURDIR)/dist/rea go test -tags live -count=1 -timeout 90m -v ./test/live

.PHONY: race

race: deps
	.ci/race

lint:
	go vet ./...
	go run $(LINTER) run
	node test/npm/javascript/node_modules/typescript/bin/tsc --allowJs --checkJs --noEmit --strict --target es2022 internal/capture/browser/page.js
	node test/npm/javascript/node_modules/typescript/bin/tsc -p internal/workbench
	node test/npm/javascript/node_modules/typescript/bin/tsc -p internal/commandroom

cross:
	GOOS=darwin GOARCH=arm64 go build -o /dev/null ./cmd/rea
	GOOS=windows GOARCH=amd64 go build -o /dev/null ./cmd/rea

generate:
	go generate ./...

.PHONY: promises release test-release

promises:
	go test -count=1 ./test/promises -update

release:
	VERSION=$$(sed -n 's/^var Number = "\(.*\)"/\1/p' internal/version/version.go) goreleaser release --snapshot --clean

test-release: deps release
	REA_TEST_STRICT=1 go test -count=1 -tags release -timeout 20m ./test/release

.PHONY: bench

bench: deps
	go run ./bench/all
