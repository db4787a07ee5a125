// Command artifact times inspect-artifact on a 50 MB zip of real files beside
// `unzip -t`, and on a tenth of it, to see how the cost grows.
package main

import (
	"archive/zip"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"rea/bench/measure"
	"rea/internal/testenv"
)

const rounds = 5

func main() {
	rea := measure.Must(testenv.BuildRea())
	dir := measure.Must(os.MkdirTemp("", "rea-bench-"))
	defer os.RemoveAll(dir)
	goroot := strings.TrimSpace(string(measure.Must(exec.Command("go", "env", "GOROOT").Output())))
	large, tenth, tenfold := filepath.Join(dir, "large.zip"), filepath.Join(dir, "tenth.zip"), filepath.Join(dir, "tenfold.zip")
	entries := pack(large, goroot, 50e6)
	sample(tenth, large, 1)
	sample(tenfold, large, 10)
	costs := measure.Must(measure.Compare(rounds,
		[]string{"unzip", "-tqq", large}, []string{rea, "inspect-artifact", "--json", large},
		[]string{rea, "inspect-artifact", "--json", tenth}, []string{rea, "inspect-artifact", "--json", tenfold}))
	measure.Header("Measure", "rea", "Baseline", "Ratio", "CPU ratio", "Peak memory", "Target", "")
	row(fmt.Sprintf("%.0f MB zip of %d files from the Go toolchain, against `unzip -t`", megabytes(large), entries), costs[1], costs[0], 2)
	measure.GrowthHeader()
	measure.Growth(fmt.Sprintf("%.0f MB zip, against a tenth of it", megabytes(tenfold)), costs[2], costs[3])
}

func row(name string, cost, baseline measure.Cost, target float64) {
	ratio := cost.Wall.Seconds() / baseline.Wall.Seconds()
	measure.Row(name, fmt.Sprintf("%.2f s", cost.Wall.Seconds()), fmt.Sprintf("%.2f s", baseline.Wall.Seconds()), fmt.Sprintf("%.2f", ratio),
		fmt.Sprintf("%.2f", cost.CPU.Seconds()/baseline.CPU.Seconds()), fmt.Sprintf("%.0f MiB", cost.PeakMiB), fmt.Sprintf("at most %g", target), measure.Verdict(ratio <= target))
}

func megabytes(name string) float64 { return float64(measure.Must(os.Stat(name)).Size()) / 1e6 }

// pack zips the files under root until the archive has size bytes, and returns their number.
func pack(name, root string, size float64) (entries int) {
	out := measure.Must(os.Create(name))
	defer out.Close()
	w := zip.NewWriter(out)
	defer w.Close()
	tree := os.DirFS(root)
	measure.Must(0, fs.WalkDir(tree, ".", func(path string, d fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case d.Name() == "testdata": // it has archives that are broken on purpose
			return fs.SkipDir
		case megabytes(name)*1e6 >= size:
			return fs.SkipAll
		case d.Type().IsRegular():
			entries++
			_, err = measure.Must(w.Create(path)).Write(measure.Must(fs.ReadFile(tree, path)))
		}
		return err
	}))
	return entries
}

// sample copies every tenth entry of from, copies times over, so that two samples differ only in size.
func sample(name, from string, copies int) {
	in := measure.Must(zip.OpenReader(from))
	defer in.Close()
	out := measure.Must(os.Create(name))
	defer out.Close()
	w := zip.NewWriter(out)
	defer w.Close()
	for n := range copies {
		for i := 0; i < len(in.File); i += 10 {
			file := *in.File[i]
			file.Name = fmt.Sprintf("%d/%s", n, file.Name)
			measure.Must(0, w.Copy(&file))
		}
	}
}
