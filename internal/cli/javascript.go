package cli

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	js "rea/internal/catalog/javascript"
	"rea/internal/evidence"
	"rea/internal/javascript"
	"rea/internal/javascript/source"
	"rea/internal/javascript/trace"
)

func javascriptCommands() []*cobra.Command {
	return []*cobra.Command{
		analyzeJavaScriptCommand(), readJavaScriptCommand(), searchJavaScriptCommand(), recoverJavaScriptCommand(),
		traceApplicationCommand(), traceSemanticsCommand(), compareVersionsCommand(), compareSourceCommand(), compareShapesCommand(),
	}
}

// applicationCommand is a command named after its tool. With count arguments
// work runs; with one that is JSON, or a file of it, that is the tool's request.
func applicationCommand(cmd *cobra.Command, count int, work func(c *console, args []string) error) *cobra.Command {
	name := strings.ReplaceAll(cmd.Name(), "-", "_")
	if count > 1 {
		cmd.Long = strings.TrimSpace(cmd.Short+".\n"+cmd.Long) + "\nA single argument is the JSON request of " + name + ", a file that holds one, or - for stdin."
		cmd.Args = func(_ *cobra.Command, args []string) error {
			if len(args) == count || len(args) == 1 && isRequest(args[0]) {
				return nil
			}
			return fmt.Errorf("needs %d arguments, or one JSON request", count)
		}
	}
	return withIntegrityPolicy(withEvidenceOutput(command(cmd, func(c *console, args []string) error {
		if count > 1 && len(args) == 1 {
			return c.callJSON(name, args)
		}
		return work(c, args)
	})))
}

func isRequest(argument string) bool {
	return argument == "-" || strings.HasPrefix(strings.TrimSpace(argument), "{") || isJSONFile(argument)
}

func isJSONFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir() && strings.HasSuffix(strings.ToLower(path), ".json")
}

const applicationHelp = "An application is a path that `rea analyze` takes, or a .json file of its Evidence."

func (c *console) policy() js.Policy { return js.Policy{IntegrityPolicy: c.flag("integrity-policy")} }

// application analyses what is at path, unless that is Evidence already.
func (c *console) application(path string) (evidence.Source, error) {
	if isJSONFile(path) {
		return evidence.SourceFile(path, ""), nil
	}
	if c.managedKind(path).HasIL() {
		return c.managedGraph(path)
	}
	reply, err := c.call(js.Analyze, js.AnalyzeArguments{InputPath: path, Policy: c.policy()})
	if err != nil {
		return evidence.Source{}, err
	}
	return evidence.SourceOf(reply.Record.ID), nil
}

func (c *console) input(path string) js.Input {
	if isJSONFile(path) {
		return js.Input{Application: new(evidence.SourceFile(path, ""))}
	}
	return js.Input{InputPath: path, Policy: c.policy()}
}

func analyzeJavaScriptCommand() *cobra.Command {
	cmd := withDetail(applicationCommand(&cobra.Command{
		Use: "analyze-javascript-application PATH", Short: "Map a JavaScript or Electron application", Args: cobra.ExactArgs(1),
		Example: "  rea analyze-javascript-application /opt/Notes --list channels\n  rea analyze-javascript-application app.asar --json > app.json",
	}, 1, func(c *console, args []string) error { return c.analyzeJavaScript(args[0]) }))
	cmd.Flags().StringSlice("source-path", nil, "parse only this `PATH` of the application (repeatable)")
	cmd.Flags().String("list", "", "print all of one `COLLECTION`: modules, channels, apis, endpoints, unknowns, problems, ...")
	return cmd
}

func (c *console) analyzeJavaScript(path string) error {
	only, _ := c.cmd.Flags().GetStringSlice("source-path") // none if there is no such flag
	in := js.AnalyzeArguments{InputPath: path, SourcePaths: only, Policy: c.policy(), Detail: c.detail()}
	collection := c.flag("list")
	if collection == "" {
		return show(c, js.Analyze, in, func(a *js.Analysis) { c.applicationOverview(path, a) })
	}
	if names := collectionsOf(nil); !slices.ContainsFunc(names, func(s javascript.Section) bool { return s.Name == collection }) {
		var all []string
		for _, s := range names {
			all = append(all, s.Name)
		}
		return usagef("--list must be one of %s, not %q", strings.Join(all, ", "), collection)
	}
	in.Detail.Detail = ""
	a, err := fetch[*js.Analysis](c, js.Analyze, in)
	if err != nil {
		return err
	}
	sections := collectionsOf(a)
	rows := sections[slices.IndexFunc(sections, func(s javascript.Section) bool { return s.Name == collection })].Rows
	return c.showValue(rows, func() {
		c.table("", rowsOf(rows, findingRow))
		c.notePage(len(rows), nil)
	})
}

func readJavaScriptCommand() *cobra.Command {
	cmd := withPaging(applicationCommand(&cobra.Command{
		Use: "read-javascript-source APPLICATION [MODULE]", Short: "Print a module or a function, formatted", Args: cobra.RangeArgs(1, 2),
		Long:    "Print a module or a function, formatted. MODULE is a file, FILE:LINE:COLUMN for the function there,\nFILE#ID for a module of a bundle, or an original source in a source map.\n" + applicationHelp,
		Example: "  rea read-javascript-source app.asar dist/main.js:1:5310",
	}, 1, func(c *console, args []string) error {
		paging := c.paging()
		in := js.ReadArguments{Input: c.input(args[0]), Function: c.flag("function"), Raw: c.flag("raw") == "true", Offset: &paging.Offset, Limit: paging.Limit}
		if len(args) > 1 {
			in.Module = args[1]
		}
		return show(c, "read_javascript_source", in, c.sourcePage)
	}))
	cmd.Flags().String("function", "", "only the function with this `NAME`")
	cmd.Flags().Bool("raw", false, "the text as it is, not formatted")
	cmd.Flags().BoolP("positions", "n", false, "start each line with its line and column in the file")
	return cmd
}

func searchJavaScriptCommand() *cobra.Command {
	cmd := withPaging(applicationCommand(&cobra.Command{
		Use: "search-javascript-source APPLICATION PATTERN", Short: "Search an application's code", Long: applicationHelp,
		Example: "  rea search-javascript-source app.asar -E 'api[._-]?key'",
	}, 2, func(c *console, args []string) error {
		search := c.searching(args[1])
		in := js.SearchArguments{
			Input: c.input(args[0]), Pattern: search.Pattern, Mode: search.Mode, CaseSensitive: search.CaseSensitive,
			PathContains: c.flag("path"), Originals: c.flag("originals") == "true", Paging: c.paging(),
		}
		return showPage(c, "search_javascript_source", in, func(h source.Hit) []span {
			return []span{dim.of("%s:%d:%d", h.Path, h.Line, h.Column), plain.text(strings.ReplaceAll(h.Text, "\t", " "))}
		})
	}))
	cmd.Flags().BoolP("regex", "E", false, "the pattern is a regular expression (RE2)")
	cmd.Flags().BoolP("case-sensitive", "s", false, "tell upper case from lower")
	cmd.Flags().String("path", "", "only the files whose path holds this `TEXT`")
	cmd.Flags().Bool("originals", false, "search the sources inside source maps")
	return cmd
}

func recoverJavaScriptCommand() *cobra.Command {
	cmd := withDetail(applicationCommand(&cobra.Command{
		Use: "recover-javascript-sources APPLICATION", Short: "Write out an application's source tree", Args: cobra.ExactArgs(1),
		Example: "  rea recover-javascript-sources app.asar -o recovered",
	}, 1, func(c *console, args []string) error {
		in := js.RecoverArguments{Input: c.input(args[0]), OutputPath: c.flag("output"), Detail: c.detail()}
		return show(c, "recover_javascript_sources", in, func(r *js.Recovery) {
			c.line(plain.text(r.OutputRoot))
			c.notes(fmt.Sprintf("wrote %d original sources, %d modules of bundles, %d formatted scripts and %d scripts as they were",
				r.Counts["source-map"], r.Counts["bundled-module"], r.Counts["formatted"], r.Counts["copied"]))
		})
	}))
	cmd.Flags().StringP("output", "o", "", "the `FOLDER` to make (default a fresh temporary one)")
	return cmd
}

func traceApplicationCommand() *cobra.Command {
	cmd := applicationCommand(&cobra.Command{
		Use: "trace-application-feature APPLICATION SEED", Short: "Follow a feature from its label to its request", Long: applicationHelp,
		Example: "  rea trace-application-feature app.asar 'Export PDF'\n  rea trace-application-feature app.asar notes:save --kind channel",
	}, 2, func(c *console, args []string) error {
		app, err := c.application(args[0])
		if err != nil {
			return err
		}
		most, _ := c.cmd.Flags().GetInt("max-paths")
		seed := trace.Seed{Kind: c.flag("kind"), Value: args[1], Match: c.flag("match"), CaseSensitive: c.flag("case-sensitive") == "true"}
		return show(c, "trace_application_feature", js.TraceArguments{Application: app, Seed: seed, Direction: c.flag("direction"), MaxPaths: most}, c.featureTrace)
	})
	cmd.Flags().String("kind", "string", "what the seed is: string, channel, api, route, module, native-export or node-id")
	cmd.Flags().String("match", "", "exact or contains (default contains for a string)")
	cmd.Flags().BoolP("case-sensitive", "s", false, "tell upper case from lower")
	cmd.Flags().String("direction", "both", "incoming, outgoing or both")
	cmd.Flags().Int("max-paths", 0, "print at most `N` paths (default a screenful)")
	return cmd
}

func traceSemanticsCommand() *cobra.Command {
	cmd := applicationCommand(&cobra.Command{
		Use: "trace-javascript-semantics APPLICATION SEED", Short: "Say where a value comes from, or what it reaches", Long: applicationHelp,
		Example: "  rea trace-javascript-semantics app.asar /v1/notes --kind endpoint --direction backward-provenance",
	}, 2, func(c *console, args []string) error {
		app, err := c.application(args[0])
		if err != nil {
			return err
		}
		most, _ := c.cmd.Flags().GetInt("max-nodes")
		query := trace.Query{Seed: trace.SemanticSeed{Kind: c.flag("kind"), Value: args[1]}, Direction: c.flag("direction"), Ambiguous: c.flag("ambiguous") == "true", MaxNodes: most}
		return show(c, "trace_javascript_semantics", js.SemanticArguments{Application: app, Query: query}, c.semanticTrace)
	})
	cmd.Flags().String("kind", "literal", "what the seed is: literal, endpoint, property, event, function, boundary-field or semantic-node")
	cmd.Flags().String("direction", "forward-influence", "forward-influence, backward-provenance, callers or ownership")
	cmd.Flags().Bool("ambiguous", false, "also join functions by the names of methods, properties and events")
	cmd.Flags().Int("max-nodes", 0, "print at most `N` nodes (default 60)")
	return cmd
}

func (c *console) sides(args []string) (sides js.Sides, err error) {
	if sides.Left, err = c.application(args[0]); err == nil {
		sides.Right, err = c.application(args[1])
	}
	return sides, err
}

func compareVersionsCommand() *cobra.Command {
	return withDetail(applicationCommand(&cobra.Command{
		Use: "compare-application-versions OLD NEW", Short: "Show what changed between two versions of an application", Long: applicationHelp,
		Example: "  rea compare-application-versions 1.0/app.asar 1.1/app.asar",
	}, 2, func(c *console, args []string) error {
		sides, err := c.sides(args)
		if err != nil {
			return err
		}
		return show(c, "compare_application_versions", js.VersionArguments{Sides: sides, Detail: c.detail()}, c.versionChanges)
	}))
}

func compareSourceCommand() *cobra.Command {
	return withDetail(applicationCommand(&cobra.Command{
		Use: "compare-source-to-bundle SOURCE APPLICATION", Short: "Find the files of a source folder in an application", Long: applicationHelp,
		Example: "  rea compare-source-to-bundle ./src app.asar",
	}, 2, func(c *console, args []string) error {
		app, err := c.application(args[1])
		if err != nil {
			return err
		}
		return show(c, "compare_source_to_bundle", js.SourceArguments{Reference: args[0], Application: app, Detail: c.detail()}, c.sourceOrigins)
	}))
}

func compareShapesCommand() *cobra.Command {
	cmd := applicationCommand(&cobra.Command{
		Use: "compare-javascript-export-shapes OLD NEW MODULE EXPORT", Short: "Compare what an export returns in two versions", Long: applicationHelp,
		Example: "  rea compare-javascript-export-shapes v1 v2 lib/parse.js default",
	}, 4, func(c *console, args []string) error {
		sides, err := c.sides(args)
		if err != nil {
			return err
		}
		in := js.ShapeArguments{Sides: sides, LeftModule: args[2], LeftExport: args[3], RightModule: cmp.Or(c.flag("new-module"), args[2]), RightExport: cmp.Or(c.flag("new-export"), args[3])}
		return show(c, "compare_javascript_export_shapes", in, c.shapeChanges)
	})
	cmd.Flags().String("new-module", "", "the module's `PATH` in NEW, if it differs")
	cmd.Flags().String("new-export", "", "the export's `NAME` in NEW, if it differs")
	return cmd
}
