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

# A model that calls one tool, and then answers with the id that it was given.
exec 3< <(exec python3 -uc '
import http.server, json, re
class Model(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        last = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["messages"][-1]
        cited = re.findall("ev_[0-9a-f]{64}", last["content"])
        call = {"id": "c1", "type": "function", "function": {"name": "list_segments", "arguments": "{}"}}
        message = {"content": "It has one segment %s." % cited[:1]} if last["role"] == "tool" else {"tool_calls": [call]}
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [{"message": message, "finish_reason": "stop"}]}).encode())
server = http.server.HTTPServer(("127.0.0.1", 0), Model)
print(server.server_port)
server.serve_forever()')
model=$!
read -r port <&3
export REA_MODEL_URL=http://127.0.0.1:$port/v1 REA_MODEL=scripted
echo 'int main(void) { return 0; }' | gcc -xc -o small -
rea ask 'How many segments?' small
cat >pod.yaml <<'END'
name: count-segments
description: Counts them.
inputs: [{name: binary, type: path}]
agents: [{name: counter, tools: [list_segments], instructions: Count the segments.}]
END
rea pods create pod.yaml
rea pods run count-segments binary=small
kill "$model"

# Activity expires, so this record is kept for ten years.
code=$(rea command-room install "$work/extension" --port "$port" --json | python3 -c 'import json, sys; print(json.load(sys.stdin)["code"])')
rea command-room retention 3650
rea command-room serve &
post() { curl --silent --show-error --fail --retry 10 --retry-connrefused --json "$2" "http://127.0.0.1:$port/$1" "${@:3}"; }
token=$(post pair "{\"code\":\"$code\",\"name\":\"example browser\"}" | cut -d'"' -f4)
post activities '{"version":1,"activities":[{"id":"example-1","time":"'"$(date -u +%FT%TZ)"'","action":"visit","title":"Invoice 17","url":"https://billing.example/invoices/17"}]}' --oauth2-bearer "$token"
kill $!
wait $! || true

cp -r program.bin bundle.json snapshot.json home "$out"
