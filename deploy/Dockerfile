# Build from the repository's root: docker build -f deploy/Dockerfile -t rea .
FROM golang:1.26-alpine AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags="-s -w" -o /rea ./cmd/rea

FROM alpine:3.22
# tini reaps the orphans that a killed server leaves to process 1.
RUN apk add --no-cache tini && adduser -D -u 10001 rea && mkdir /targets
COPY --from=build /rea /usr/local/bin/rea
USER 10001:10001
ENV HOME=/home/rea
WORKDIR /targets
EXPOSE 8080
HEALTHCHECK CMD wget -q -O /dev/null "http://127.0.0.1:${REA_BRIDGE_PORT:-8080}/healthz"
ENTRYPOINT ["/sbin/tini", "--", "rea"]
CMD ["bridge"]
