// Command dotnet times reading every member of mscorlib.dll, beside monodis and ikdasm.
package main

import (
	"fmt"
	"os"
	"time"

	"rea/bench/measure"
	"rea/internal/dotnet"
	"rea/internal/dotnet/fixture"
	"rea/internal/native/image"
	"rea/internal/testenv"
)

const everything = "-everything"

func main() {
	if len(os.Args) == 2 && os.Args[1] == everything {
		disassemble()
		return
	}
	rea, self := measure.Must(testenv.BuildRea()), measure.Must(os.Executable())
	costs := measure.Must(measure.Compare(3,
		[]string{"monodis", fixture.Corlib}, []string{"ikdasm", fixture.Corlib},
		[]string{rea, "members", fixture.Corlib}, []string{self, everything},
	))
	measure.Header("mscorlib.dll", "wall", "CPU", "peak MiB", "wall / the faster baseline", "target: below 1")
	best := min(costs[0].Wall, costs[1].Wall)
	for i, name := range []string{"monodis: members and IL", "ikdasm: members and IL", "`rea members`: all members, as Evidence", "rea's reader: members and IL"} {
		c, ratio, verdict := costs[i], "", ""
		if i >= 2 {
			ratio, verdict = fmt.Sprintf("%.2f", c.Wall.Seconds()/best.Seconds()), measure.Verdict(c.Wall < best)
		}
		measure.Row(name, c.Wall.Round(time.Millisecond).String(), c.CPU.Round(time.Millisecond).String(), fmt.Sprintf("%.0f", c.PeakMiB), ratio, verdict)
	}
}

// disassemble does the work of the baselines, which no one command of rea does: it prints the IL of every method too.
func disassemble() {
	img := measure.Must(image.Load(measure.Must(os.ReadFile(fixture.Corlib)), image.Options{}))
	a := measure.Must(dotnet.Open(img, "")).Assembly
	for _, t := range a.Members() {
		m := a.Member(t)
		if fmt.Println(m.Attributes, m.Signature, m.Value); m.Kind == "method" {
			fmt.Println(a.Disassemble(t))
		}
	}
}
