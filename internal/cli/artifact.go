package cli

import (
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"rea/internal/artifact"
	artifacts "rea/internal/catalog/artifact"
	"rea/internal/evidence"
	"rea/internal/proc"
)

// withIntegrityPolicy adds the flag that lets a command go on past an entry that contradicts its hash.
func withIntegrityPolicy(cmd *cobra.Command) *cobra.Command {
	if cmd.Flags().Lookup("integrity-policy") == nil {
		cmd.Flags().Var(new(policyFlag), "integrity-policy", "on an entry that contradicts its declared hash: fail (default) or record-and-continue")
	}
	return cmd
}

type policyFlag string

func (p *policyFlag) String() string { return string(*p) }
func (p *policyFlag) Type() string   { return "POLICY" }

func (p *policyFlag) Set(value string) error {
	if policy := artifact.Policy(value); policy != artifact.Fail && policy != artifact.RecordAndContinue {
		return fmt.Errorf("it must be %s or %s", artifact.Fail, artifact.RecordAndContinue)
	}
	*p = policyFlag(value)
	return nil
}

func artifactCommand(cmd *cobra.Command, work func(c *console, args []string) error) *cobra.Command {
	return withIntegrityPolicy(withDetail(withEvidenceOutput(command(cmd, work))))
}

func (c *console) artifactInput(path string) artifacts.Input {
	return artifacts.Input{Path: path, Policy: c.flag("integrity-policy")}
}

func inspectArtifactCommand() *cobra.Command {
	cmd := artifactCommand(&cobra.Command{
		Use: "inspect-artifact PATH", Short: "List and hash what a folder, archive or package holds", Args: cobra.ExactArgs(1),
		Example: "  rea inspect-artifact app.deb\n  rea inspect-artifact --list 'app.zip!/resources/app.asar'",
	}, func(c *console, args []string) error { return c.inspectArtifact(args[0]) })
	cmd.Flags().BoolP("list", "l", false, "print every entry, with its digest")
	return cmd
}

func (c *console) inspectArtifact(path string) error {
	in := artifacts.InspectArguments{Input: c.artifactInput(path), Detail: c.detail()}
	return show(c, "inspect_artifact", in, func(i *artifacts.Inspection) {
		if c.flag("list") == "true" {
			c.entries(i.Inventory())
		} else {
			c.inspection(path, i)
		}
	})
}

func (c *console) entries(inventory *artifact.Inventory) {
	for _, o := range inventory.Occurrences {
		note := ""
		switch {
		case o.Link != "":
			note = " -> " + o.Link
		case o.HashStatus == artifact.Mismatched, o.HashStatus == artifact.Unavailable:
			note = "  (" + o.HashStatus + ")"
		}
		format := o.Format
		if o.HashStatus == artifact.NotHashed {
			format = o.Kind
		}
		c.line(dim.of("%-64s ", o.SHA256), plain.of("%10d  %-10s  ", o.Size, format), cyan.text(o.Path), yellow.text(note))
	}
}

// maxShown bounds the problems and contradictions that text shows.
const maxShown = 20

func (c *console) inspection(path string, i *artifacts.Inspection) {
	o := i.Observations
	c.line(bold.text(path), plain.of(": %s, %s, %s", i.Subject.RootFormat, fileCount(o.Files), byteSize(o.Bytes)))
	c.line(dim.text("  sha256  "), plain.text(i.Subject.RootSHA256))
	group := func(g artifacts.Group) []span {
		return []span{plain.of("%9s", byteSize(g.Bytes)), dim.text(fileCount(g.Files)), cyan.text(g.Name)}
	}
	notables := func(heading string, n artifacts.Notables) {
		if n.Total > len(n.Items) {
			heading += fmt.Sprintf(" (%d of %d)", len(n.Items), n.Total)
		}
		section(c, heading, n.Items, func(e artifacts.Notable) []span {
			return []span{plain.of("%9s", byteSize(e.Size)), dim.text(e.Format), cyan.text(e.Path)}
		})
	}
	section(c, "Formats", o.Formats, group)
	section(c, "Folders", o.Folders, group)
	notables("Manifests", o.Manifests)
	notables("Native binaries", o.Binaries)
	notables("Nested containers", o.Containers)
	notables("Largest files", o.Largest)
	c.contradictions(i.Contradictions)
	section(c, "Not read", i.Unexplored[:min(len(i.Unexplored), maxShown)], func(p artifact.Problem) []span {
		return []span{yellow.text(p.Path), plain.text(p.Message)}
	})
	c.heading("Next")
	next := [][]span{{cyan.text("rea inspect-artifact --list " + proc.ShellWord(path)), dim.text("# every entry")}}
	member := func(logical string) string {
		return proc.ShellWord(artifacts.MemberPath(path, i.Subject.RootFormat, logical))
	}
	if o.JavaScript != "" {
		next = append(next, []span{cyan.text("rea analyze-javascript-application " + member(o.JavaScript)), dim.text("# its JavaScript")})
	}
	if len(o.Binaries.Items) > 0 {
		next = append(next, []span{cyan.text("rea analyze " + member(o.Binaries.Items[0].Path)), dim.text("# its largest binary")})
	}
	c.table("  ", next)
}

func (c *console) contradictions(all []artifact.Contradiction) {
	section(c, "Contradictions", all[:min(len(all), maxShown)], func(x artifact.Contradiction) []span {
		declared, observed := x.DeclaredSHA256, x.ObservedSHA256
		if declared == "" {
			declared, observed = x.Declared, x.Observed
		}
		return []span{red.text(x.Path), plain.of("declared %.16s, observed %.16s", declared, observed)}
	})
}

func fileCount(n int) string {
	if n == 1 {
		return "1 file"
	}
	return fmt.Sprintf("%d files", n)
}

func byteSize(n int64) string {
	size, unit := float64(n), 0
	for ; size >= 1000 && unit < 4; unit++ {
		size /= 1000
	}
	if unit == 0 {
		return fmt.Sprintf("%d B", n)
	}
	return fmt.Sprintf("%.1f %cB", size, " kMGT"[unit])
}

func extractArtifactCommand() *cobra.Command {
	cmd := artifactCommand(&cobra.Command{
		Use: "extract-artifact PATH [ENTRY...]", Aliases: []string{"extract"}, Short: "Write an artifact's files into a fresh folder", Args: cobra.MinimumNArgs(1),
		Example: "  rea extract-artifact app.asar -o app\n  rea extract-artifact app.deb usr/bin",
	}, func(c *console, args []string) error {
		in := artifacts.ExtractArguments{
			Input: c.artifactInput(args[0]), LogicalPaths: args[1:], Nested: c.flag("nested") == "true", OutputRoot: c.flag("output"), Detail: c.detail(),
		}
		return show(c, "extract_artifact", in, func(x *artifacts.Extraction) {
			c.line(plain.of("Wrote %s, %s, to ", fileCount(len(x.Artifacts)), byteSize(x.ExtractionManifest.Bytes)), bold.text(x.OutputRoot))
			c.contradictions(x.Contradictions)
			section(c, "Not written", x.Skipped[:min(len(x.Skipped), maxShown)], func(s artifact.Skipped) []span {
				return []span{yellow.text(s.Path), plain.text(s.Message)}
			})
		})
	})
	cmd.Flags().StringP("output", "o", "", "the `FOLDER` to make, which must not exist (default a temporary one)")
	cmd.Flags().Bool("nested", false, "also extract each nested container, into a folder NAME! beside it")
	return cmd
}

func compareArtifactsCommand() *cobra.Command {
	return artifactCommand(&cobra.Command{
		Use: "compare-artifacts OLD NEW", Short: "Say which entries differ between two artifacts", Args: cobra.RangeArgs(1, 2),
		Long: "Say which entries differ between two folders, archives or packages.\nWith one argument, run compare_artifacts on that JSON request.",
	}, func(c *console, args []string) error {
		if len(args) == 2 {
			return c.compareArtifacts(args[0], args[1])
		}
		if _, err := os.Stat(args[0]); err == nil && !strings.HasSuffix(args[0], ".json") {
			return usagef("give two artifacts to compare, or one JSON request")
		}
		return c.callJSON("compare_artifacts", args)
	})
}

func (c *console) compareArtifacts(left, right string) error {
	var sources [2]evidence.Source
	for i, path := range [...]string{left, right} {
		reply, err := c.call("inspect_artifact", artifacts.InspectArguments{Input: c.artifactInput(path)})
		if err != nil {
			return err
		}
		sources[i] = evidence.SourceOf(reply.Record.ID)
	}
	return show(c, "compare_artifacts", artifacts.CompareArguments{Left: sources[0], Right: sources[1], Detail: c.detail()}, func(d *artifact.Comparison) {
		for _, change := range d.Changes {
			colour, note := yellow, strings.Join(change.Dimensions, ", ")
			switch change.Class {
			case artifact.Added:
				colour = green
			case artifact.Removed, artifact.Contradicted:
				colour = red
			}
			if change.MovedFrom != "" {
				note = "moved from " + change.MovedFrom
			}
			if note != "" {
				note = "  (" + note + ")"
			}
			c.line(colour.of("%-13s ", change.Class), plain.text(change.Path), dim.text(note))
		}
		t := d.Summary
		c.line(bold.text(d.Status), plain.of(": %d added, %d removed, %d changed, %d unchanged, %d unknown, %d contradicted",
			t.Added, t.Removed, t.Changed, t.Unchanged, t.Unknown, t.Contradiction))
	})
}
