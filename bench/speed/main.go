// Command speed measures whole analysis, a first answer and start-up, each
// beside its baseline.
package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"rea/bench/measure"
	"rea/internal/testenv"
)

func main() {
	rea := measure.Must(testenv.BuildRea())
	home := measure.Must(os.MkdirTemp("", "rea-bench-"))
	defer os.RemoveAll(home)
	measure.Must(0, os.Setenv("REA_HOME", home))
	git, node := measure.Must(exec.LookPath("git")), measure.Must(exec.LookPath("node"))
	cc1 := strings.TrimSpace(string(measure.Must(exec.Command("gcc", "-print-prog-name=cc1").Output())))

	measure.Header("Task", "rea", "Baseline", "Ratio", "Peak memory", "Target", "")
	for _, path := range []string{git, cc1} {
		costs := measure.Must(measure.Compare(3, []string{rea, "analyze", path}, []string{"objdump", "-d", path}))
		limit := 60 + 10*float64(measure.Must(os.Stat(path)).Size())/(1<<20)
		report("Whole analysis of `"+filepath.Base(path)+"`", "`objdump -d`", costs, 1.0/6, limit)
	}
	costs := measure.Must(measure.Compare(7, []string{rea, "instructions", node, "main"}, []string{"sha256sum", node}))
	report("Open `node`, list `main`", "`sha256sum`", costs, 2, 0)

	var ours, theirs []measure.Cost
	for range 21 {
		ours, theirs = append(ours, measure.Must(listTools(rea))), append(theirs, measure.Must(measure.Run(node, "-e", "0")))
	}
	report("Spawn to `tools/list`", "`node -e 0`", []measure.Cost{measure.Median(ours), measure.Median(theirs)}, 1, 40)
}

// report prints one row. A memory limit of 0 is none.
func report(task, baseline string, costs []measure.Cost, ratioLimit, memoryLimit float64) {
	ours, theirs := costs[0], costs[1]
	ratio, target := float64(ours.Wall)/float64(theirs.Wall), fmt.Sprintf("%.2f", ratioLimit)
	if memoryLimit > 0 {
		target += fmt.Sprintf(", %.0f MiB", memoryLimit)
	}
	measure.Row(task, fmt.Sprintf("%d ms", ours.Wall.Milliseconds()), fmt.Sprintf("%s %d ms", baseline, theirs.Wall.Milliseconds()),
		fmt.Sprintf("%.2f", ratio), fmt.Sprintf("%.0f MiB", ours.PeakMiB), target,
		measure.Verdict(ratio <= ratioLimit && (memoryLimit == 0 || ours.PeakMiB <= memoryLimit)))
}

// listTools times a client's handshake, from the spawn to the last byte of the list.
func listTools(rea string) (measure.Cost, error) {
	cmd := exec.Command(rea, "mcp")
	in, out := measure.Must(cmd.StdinPipe()), bufio.NewReaderSize(measure.Must(cmd.StdoutPipe()), 1<<20)
	exchange := func(request string) string {
		measure.Must(io.WriteString(in, request+"\n"))
		return measure.Must(out.ReadString('\n'))
	}
	start := time.Now()
	if err := cmd.Start(); err != nil {
		return measure.Cost{}, err
	}
	exchange(`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"bench","version":"1"}}}`)
	list := exchange(`{"jsonrpc":"2.0","method":"notifications/initialized"}` + "\n" + `{"jsonrpc":"2.0","id":2,"method":"tools/list"}`)
	wall := time.Since(start)
	err := errors.Join(in.Close(), cmd.Wait())
	if !strings.Contains(list, `"outputSchema"`) {
		err = errors.Join(err, fmt.Errorf("not a list of tools: %.200s", list))
	}
	return measure.CostOf(cmd.ProcessState, wall), err
}
