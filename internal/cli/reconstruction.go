package cli

import (
	"crypto/sha256"
	"encoding/hex"
	"io"
	"math"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	checks "rea/internal/catalog/reconstruction"
	"rea/internal/files"
	"rea/internal/reconstruction"
	"rea/internal/tool"
)

func reconstructionCommands() []*cobra.Command {
	return []*cobra.Command{
		verifyCommand(), obligationsCommand(), coverageCommand(), recordUnknownCommand(), updateUnknownCommand(), listUnknownsCommand(), compareBundlesCommand(),
	}
}

func needsBundle(cmd *cobra.Command) *cobra.Command {
	_ = cmd.MarkFlagRequired("bundle") // the flag exists
	return cmd
}

func verifyCommand() *cobra.Command {
	cmd := caseCommand(&cobra.Command{
		Use: "verify-reconstruction COMPARISON...", Short: "Say pass, fail or unknown for each comparison; exit 1 unless all pass",
		Long: "Verify a claim for each COMPARISON: a file of Evidence from a comparing tool, or an evidence id in --bundle.\n" +
			"What was compared must be in --bundle. The exit status is 0 only if every claim passes.",
	}, func(c *console, args []string) error {
		var given []string
		if c.flag("request") != "" {
			given = []string{c.flag("request")}
		}
		if (len(args) == 0) == (given == nil) {
			return usagef("give comparisons, or --request")
		}
		r, err := newRequest(given, nil)
		if err != nil {
			return err
		}
		var claims []checks.Claim
		for _, argument := range args {
			claims = append(claims, checks.Claim{ID: argument, Comparison: new(c.caseSource(argument)), Dimensions: c.repeated("dimension")})
		}
		r.set("claims", claims)
		v, err := showAndReturn(c, "verify_reconstruction", r, func(v *checks.Verification) {
			c.table("", rowsOf(v.Claims, func(j checks.Judged) []span {
				return []span{statusSpan(j.Status), bold.text(j.ID), plain.text(j.Reason)}
			}))
			c.printTotals(v.Status, v.Summary)
		})
		if err == nil && v.Status != reconstruction.Pass {
			return exitError{1}
		}
		return err
	})
	cmd.Flags().StringArray("dimension", nil, "claim only this `NAME`, such as screens or exit; may be repeated")
	cmd.Flags().String("request", "", "take the claims from a JSON `REQUEST` instead")
	return cmd
}

func (c *console) printTotals(status string, s reconstruction.Summary) {
	c.line(statusSpan(status), plain.of(": %d passed, %d failed, %d unknown", s.Passed, s.Failed, s.Unknown))
}

func obligationsCommand() *cobra.Command {
	cmd := caseCommand(&cobra.Command{
		Use: "build-reconstruction-obligation-ledger [REQUEST]", Aliases: []string{"obligations"}, Short: "List what the Evidence says a rebuild must do",
		Long: "List what the Evidence in --bundle says a rebuild must do, and what has been shown.\nREQUEST is JSON; `rea tools build_reconstruction_obligation_ledger` describes it.",
		Args: cobra.MaximumNArgs(1),
	}, func(c *console, args []string) error {
		r, err := newRequest(args, nil)
		if err != nil {
			return err
		}
		for _, flag := range []string{"original", "reconstruction"} {
			digest, err := digestOfFile(c.flag(flag))
			if err != nil {
				return err
			}
			r.set(flag+"_sha256", digest)
		}
		return showSaved(c, "build_reconstruction_obligation_ledger", r, c.printObligations)
	})
	cmd.Flags().String("original", "", "take obligations only from Evidence about `FILE`")
	cmd.Flags().String("reconstruction", "", "count only comparisons with this build of `FILE`")
	return cmd
}

func digestOfFile(path string) (string, error) {
	if path == "" {
		return "", nil
	}
	file, _, err := files.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	sum := sha256.New()
	_, err = io.Copy(sum, file)
	return hex.EncodeToString(sum.Sum(nil)), err
}

func (c *console) printObligations(ledger *reconstruction.Ledger) {
	var rows [][]span
	for _, o := range ledger.Obligations {
		status := statusSpan(o.Status)
		if !o.Required && len(o.Comparisons) == 0 {
			status = dim.text("optional")
		}
		if rows = append(rows, []span{status, dim.of("%.18s", o.ID), plain.text(o.Statement)}); o.Status != reconstruction.Pass && len(o.Comparisons) > 0 {
			rows = append(rows, []span{{}, {}, dim.text(o.Reason)})
		}
	}
	c.table("", rows)
	c.printTotals(ledger.Status, ledger.Summary)
}

func coverageCommand() *cobra.Command {
	cmd := needsBundle(caseCommand(&cobra.Command{
		Use: "evaluate-reconstruction-coverage [LEDGER]", Short: "Say whether a rebuild is ready, and what to check next",
		Long: "Evaluate LEDGER, a saved ledger or its evidence id, or else all of the Evidence in --bundle.", Args: cobra.MaximumNArgs(1),
	}, func(c *console, args []string) error {
		in := checks.EvaluateArguments{Boundary: c.flag("boundary")}
		if len(args) > 0 {
			in.Coverage = new(c.caseSource(args[0]))
		}
		return showSaved(c, "evaluate_reconstruction_coverage", in, func(e *reconstruction.Evaluation) {
			for i, reason := range e.Reasons {
				c.line(plain.text(reason))
				c.line(dim.of("  next: %s: %s", e.Probes[i].Operation, e.Probes[i].Rationale))
			}
			c.printTotals(e.Status, e.Summary)
		})
	}))
	cmd.Flags().String("boundary", "all", "only the boundary with this `ID`")
	return cmd
}

func withFindings(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().String("severity", "", "low, medium, high or critical")
	cmd.Flags().StringArray("supporting", nil, "the `ID` of Evidence that raises it; may be repeated")
	cmd.Flags().StringArray("contradicting", nil, "the `ID` of Evidence that is in doubt; may be repeated")
	return needsBundle(cmd)
}

func (c *console) citedIDs(flag string) (ids []string) {
	for _, start := range c.repeated(flag) {
		ids = append(ids, c.fullID(start))
	}
	return ids
}

func (c *console) findings() reconstruction.Findings {
	return reconstruction.Findings{Severity: c.flag("severity"), Supporting: c.citedIDs("supporting"), Contradicting: c.citedIDs("contradicting")}
}

func unknownRow(u reconstruction.Unknown) []span {
	return []span{dim.of("%.16s", u.ID), plain.of("revision %d", u.Revision), statusSpan(u.Status), plain.text(u.Severity), plain.text(u.Question)}
}

func (c *console) printUnknown(u *reconstruction.Unknown) { c.table("", [][]span{unknownRow(*u)}) }

func isJSONObject(argument string) bool { return strings.HasPrefix(strings.TrimSpace(argument), "{") }

func recordUnknownCommand() *cobra.Command {
	cmd := withFindings(caseCommand(&cobra.Command{
		Use: "record-unknown QUESTION", Short: "Record an open question in a bundle", Args: cobra.ExactArgs(1),
	}, func(c *console, args []string) error {
		if isJSONObject(args[0]) {
			return showRequest(c, "record_unknown", args, c.printUnknown)
		}
		return showSaved(c, "record_unknown", checks.RecordArguments{Question: args[0], Domain: c.flag("domain"), Findings: c.findings()}, c.printUnknown)
	}))
	cmd.Flags().String("domain", "", "the `PART` of the program that it is about")
	return cmd
}

func updateUnknownCommand() *cobra.Command {
	cmd := withFindings(caseCommand(&cobra.Command{
		Use: "update-unknown ID REVISION", Short: "Revise or resolve an open question", Args: cobra.RangeArgs(1, 2),
		Long:    "Add a revision to the unknown whose id starts with ID. REVISION is the one that you last read.",
		Example: `  rea update-unknown unk_3f2a 1 --bundle case.json --resolve verified --why "The capture shows it." --evidence ev_91c0`,
	}, func(c *console, args []string) error {
		if isJSONObject(args[0]) {
			return showRequest(c, "update_unknown", args, c.printUnknown)
		}
		revision, err := strconv.Atoi(args[len(args)-1])
		if err != nil {
			return usagef("give the id, and then the revision that list-unknowns shows")
		}
		in := checks.UpdateArguments{ID: c.fullID(args[0]), Expected: revision, Status: c.flag("status"), Findings: c.findings()}
		if how := c.flag("resolve"); how != "" {
			in.Resolution = &reconstruction.Resolution{Disposition: how, Rationale: c.flag("why"), Evidence: c.citedIDs("evidence")}
		}
		return showSaved(c, "update_unknown", in, c.printUnknown)
	}))
	cmd.Flags().String("status", "", "open, investigating, blocked or contradicted")
	cmd.Flags().String("resolve", "", "close it as verified, withdrawn or out-of-scope")
	cmd.Flags().String("why", "", "the `REASON` for --resolve")
	cmd.Flags().StringArray("evidence", nil, "the `ID` of Evidence that answers it; may be repeated")
	cmd.MarkFlagsRequiredTogether("resolve", "why")
	return cmd
}

func listUnknownsCommand() *cobra.Command {
	cmd := needsBundle(caseCommand(&cobra.Command{
		Use: "list-unknowns [ID]", Short: "List the questions in a bundle, or the revisions of one", Args: cobra.MaximumNArgs(1),
	}, func(c *console, args []string) error {
		if _, err := os.Stat(c.flag("bundle")); err != nil {
			return err
		}
		in := checks.ListArguments{Status: c.flag("status"), Paging: tool.Paging{Limit: new(math.MaxInt32)}}
		if len(args) > 0 {
			in.ID = c.fullID(args[0])
		}
		return showSaved(c, "list_unknowns", in, func(page tool.Page[reconstruction.Unknown]) { c.table("", rowsOf(page.Items, unknownRow)) })
	}))
	cmd.Flags().String("status", "", "only those with this `STATUS`")
	return cmd
}

func compareBundlesCommand() *cobra.Command {
	return caseCommand(&cobra.Command{
		Use: "compare-bundles LEFT RIGHT", Aliases: []string{"compare"}, Short: "Compare two Evidence bundles", Args: cobra.ExactArgs(2),
	}, func(c *console, args []string) error {
		in := checks.CompareArguments{Left: checks.BundleAt(args[0]), Right: checks.BundleAt(args[1]), Paging: tool.Paging{Limit: new(math.MaxInt32)}}
		return showSaved(c, "compare_bundles", in, func(b *checks.BundleComparison) {
			c.table("", rowsOf(b.Changes, func(change reconstruction.Change) []span {
				return []span{statusSpan(change.Status), plain.text(change.Operation), dim.of("%.15s", change.Left), dim.of("%.15s", change.Right), plain.text(change.Detail)}
			}))
			s := b.Summary
			c.line(statusSpan(b.Status), plain.of(": %d unchanged, %d changed, %d added, %d removed, %d unknown", s.Unchanged, s.Changed, s.Added, s.Removed, s.Unknown))
		})
	})
}
