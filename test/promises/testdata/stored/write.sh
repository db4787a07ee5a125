#!/usr/bin/env bash
# Writes one of everything that users store into the new folder $1, with the rea on PATH.
set -euo pipefail
out=$(realpath "$1")
work=/tmp/example
mkdir "$out" "$work"
trap 'rm -r "$work"' EXIT
cd "$work"
export HOME=$work REA_HOME=$work/home REA_KEYRING=off

# mov edi, 5; call 0x1010; add eax, 1; ret; nop; nop; lea eax, [rdi+rdi]; ret
printf '\xbf\x05\x00\x00\x00\xe8\x06\x00\x00\x00\x83\xc0\x01\xc3\x90\x90\x8d\x04\x3f\xc3' >program.bin
raw=(--raw --arch x86_64 --base 0x1000)
rea rename program.bin 0x1010 twice "${raw[@]}"
rea comment program.bin twice 'doubles it: naïve, but right' "${raw[@]}"
rea annotate program.bin twice --declare 'typedef int count;' --prototype 'count twice(count n)' "${raw[@]}"
rea call set_bookmark '{"address":"0x1005","name":"the call"}' --target program.bin "${raw[@]}"
rea decompile program.bin twice "${raw[@]}" --evidence-output bundle.json --snapshot snapshot.json
rea record-unknown 'Can it overflow?' --bundle bundle.json

rea servers add notes --env NOTES_TOKEN=not-a-real-credential -- rea mcp
rea servers add docs https://mcp.example.com/mcp
rea servers allow 'notes__list_*'
rea servers remove docs
# A client that answers the host's question, and has the answer remembered.
coproc rea host
say() { echo "{\"jsonrpc\":\"2.0\",$1}" >&"${COPROC[1]}"; }
await() { while read -r line <&"${COPROC[0]}" && [[ $line != *"$1"* ]]; do :; done; }
say '"id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{"elicitation":{}},"clientInfo":{"name":"example","version":"1"}}'
say '"method":"notifications/initialized"'
say '"id":"call","method":"tools/call","params":{"name":"notes__binary_session","arguments":{}}'
await elicitation/create
say "$(grep -o '"id":[^,]*' <<<"$line" | head -1),"'"result":{"action":"accept","content":{"remember":true}}'
await '"id":"call"'
exec {COPROC[1]}>&-
wait

cp -r program.bin bundle.json snapshot.json home "$out"
