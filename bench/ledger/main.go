// Command ledger makes a long investigation over MCP, and one a tenth as long,
// to see that memory levels off and that the exported bundle has every record.
package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"rea/bench/measure"
	"rea/internal/testenv"
)

func main() {
	calls := flag.Int("calls", 500_000, "how many records the long investigation makes")
	flag.Parse()
	rea := measure.Must(testenv.BuildRea())
	short, long := investigate(rea, *calls/10), investigate(rea, *calls)
	measure.Header("Records", "Bundle", "Verified", "CPU", "Peak memory", "Against a tenth: CPU, memory", "Target", "")
	cpu, memory := long.CPU.Seconds()/short.CPU.Seconds(), long.PeakMiB/short.PeakMiB
	measure.Row(append(short.cells(), "", "none lost", measure.Verdict(short.verified == short.calls))...)
	measure.Row(append(long.cells(), fmt.Sprintf("%.1f, %.2f", cpu, memory), "none lost; 12, 256 MiB",
		measure.Verdict(long.verified == long.calls && cpu <= 12 && long.PeakMiB <= 256))...)
}

type outcome struct {
	measure.Cost
	calls, verified int
	bundleBytes     int64
}

func (o outcome) cells() []string {
	return []string{fmt.Sprint(o.calls), fmt.Sprintf("%d MiB", o.bundleBytes>>20), fmt.Sprint(o.verified), fmt.Sprintf("%.1f s", o.CPU.Seconds()), fmt.Sprintf("%.0f MiB", o.PeakMiB)}
}

// investigate reads git at another address with each call, so that each makes a new record.
func investigate(rea string, calls int) outcome {
	home := measure.Must(os.MkdirTemp("", "rea-bench-"))
	defer os.RemoveAll(home)
	bundle := filepath.Join(home, "bundle.json")
	cmd := exec.Command(rea, "mcp")
	cmd.Env, cmd.Stderr = append(os.Environ(), "REA_HOME="+home), os.Stderr
	in, out := measure.Must(cmd.StdinPipe()), bufio.NewReader(measure.Must(cmd.StdoutPipe()))
	ask := func(method, params string) {
		measure.Must(fmt.Fprintf(in, `{"jsonrpc":"2.0","id":1,"method":%q,"params":%s}`+"\n", method, params))
		var reply struct{ Result *struct{ IsError bool } }
		if line := measure.Must(out.ReadBytes('\n')); json.Unmarshal(line, &reply) != nil || reply.Result == nil || reply.Result.IsError {
			measure.Must(0, fmt.Errorf("%s gave %.500s", params, line))
		}
	}
	start := time.Now()
	measure.Must(0, cmd.Start())
	ask("initialize", `{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"bench","version":"1"}}`)
	measure.Must(io.WriteString(in, `{"jsonrpc":"2.0","method":"notifications/initialized"}`+"\n"))
	ask("tools/call", fmt.Sprintf(`{"name":"open_binary","arguments":{"path":%q}}`, measure.Must(exec.LookPath("git"))))
	for i := range calls {
		ask("tools/call", fmt.Sprintf(`{"name":"read_bytes","arguments":{"address":"%#x","length":128}}`, 0x100000+i))
	}
	ask("tools/call", fmt.Sprintf(`{"name":"export_evidence_bundle","arguments":{"path":%q}}`, bundle))
	measure.Must(0, errors.Join(in.Close(), cmd.Wait()))
	o := outcome{Cost: measure.CostOf(cmd.ProcessState, time.Since(start)), calls: calls, bundleBytes: measure.Must(os.Stat(bundle)).Size()}

	var summary struct {
		Result struct {
			Records int `json:"total_retained_records"`
		}
	}
	measure.Must(0, json.Unmarshal(measure.Must(exec.Command(rea, "inspect-evidence-bundle", fmt.Sprintf(`{"path":%q,"detail":"summary","limit":1}`, bundle), "--json").Output()), &summary))
	o.verified = summary.Result.Records
	return o
}
