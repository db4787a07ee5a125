package pods

import (
	"context"
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"rea/internal/host"
	"rea/internal/host/offer"
	"rea/internal/pods/podfile"
	"rea/internal/tool"
)

// The names under which the host offers this package.
const (
	Server        = "rea-pods"
	CreateTool    = "rea_create_pod"
	DeleteTool    = "rea_delete_pod"
	ListTool      = "rea_list_pods"
	RunTool       = "rea_run_pod"
	ResumeTool    = "rea_resume_pod_run"
	GetRunTool    = "rea_get_pod_run"
	HistoryTool   = "rea_list_pod_runs"
	CancelTool    = "rea_cancel_pod_run"
	DeleteRunTool = "rea_delete_pod_run"
	PodsURI       = "rea://pods"
	BuilderPrompt = "rea_pod_builder"
)

// CreateArguments are those of rea_create_pod.
type CreateArguments struct {
	Name        string          `json:"name" doc:"Its id is this in lower case, with hyphens for spaces."`
	Description string          `json:"description"`
	Agents      []podfile.Agent `json:"agents"`
	Config      podfile.Config  `json:"config,omitzero"`
}

// writtenPod is [CreateArguments] in any of the forms that a file may have.
type writtenPod struct {
	Name        string         `json:"name"`
	Description string         `json:"description"`
	Agents      jsontext.Value `json:"agents"`
	Config      jsontext.Value `json:"config,omitzero"`
}

// ListArguments are those of rea_list_pods.
type ListArguments struct {
	Category string `json:"category,omitzero"`
}

// PodArguments name a pod.
type PodArguments struct {
	PodID string `json:"podId" min:"1"`
}

// RunArguments are those of rea_run_pod.
type RunArguments struct {
	PodID  string                    `json:"podId" min:"1" doc:"An id from rea_list_pods, or the path of a YAML or JSON file."`
	Inputs map[string]jsontext.Value `json:"inputs,omitzero" doc:"The text of each input, by its name."`
	Async  bool                      `json:"async,omitzero" doc:"Return at once, and follow the run with rea_get_pod_run."`
}

// ResumeArguments are those of rea_resume_pod_run.
type ResumeArguments struct {
	RunID string `json:"runId" min:"1"`
	Async bool   `json:"async,omitzero" doc:"Return at once, and follow the run with rea_get_pod_run."`
}

// GetRunArguments are those of rea_get_pod_run.
type GetRunArguments struct {
	RunID       string `json:"runId" min:"1"`
	WaitSeconds int    `json:"waitSeconds,omitzero" min:"0" max:"3600" doc:"How long to wait for it to end."`
}

// RunIDArguments name a run.
type RunIDArguments struct {
	RunID string `json:"runId" min:"1"`
}

// Deleted is what a deletion returns.
type Deleted struct {
	Deleted string `json:"deleted"`
}

// Extension offers pods. Each host needs its own.
func Extension() host.Extension {
	r := new(runner)
	return host.Extension{Name: Server, Sensitive: []string{RunTool, ResumeTool}, Lenient: []string{CreateTool}, New: func(caller *host.Session) *mcp.Server {
		server := offer.NewServer(Server)
		offerLibrary(server, caller.Host())
		r.offerRuns(server, caller)
		return server
	}}
}

func offerLibrary(server *mcp.Server, h *host.Host) {
	library := Library{h.Store()}
	offer.Tool(server, offer.Spec{
		Name: ListTool, ReadOnly: true,
		Description: "List the Consulting Pods, which are teams of agents, with their inputs. Those that ship with rea triage a binary, explain a feature, and review what changed between two versions.",
	}, func(ctx context.Context, in ListArguments) (Pods, error) { return library.List(ctx, in.Category) })
	offer.Tool(server, offer.Spec{
		Name: CreateTool, Shown: reflect.TypeFor[CreateArguments](),
		Description: "Store a new pod: agents, each with instructions, permitted tools and the agents whose output it needs. Declare its inputs in config. " +
			"One with a cycle, an unknown tool or an undeclared input is refused. This does not run it.",
	}, func(ctx context.Context, in writtenPod) (out Pod, err error) {
		p, err := podfile.New(in.Name, in.Description, in.Agents, in.Config)
		if err != nil {
			return out, err
		} else if _, err := Check(ctx, h, p); err != nil {
			return out, err
		}
		return Pod{Pod: *p}, library.Put(ctx, p, false)
	})
	offer.Tool(server, offer.Spec{Name: DeleteTool, Destructive: true, Description: "Delete a stored pod. Its runs stay."},
		func(ctx context.Context, in PodArguments) (Deleted, error) {
			return Deleted{podfile.ID(in.PodID)}, library.Delete(ctx, in.PodID)
		})
	offer.Resource(server, PodsURI, "pods", "Every Consulting Pod, with its inputs.", library.List)
	offer.Resource(server, PodsURI+"/{id}", "pod", "One pod: its agents, and its file.", library.Get)
	offer.Prompt(server, &mcp.Prompt{
		Name: BuilderPrompt, Description: "Design a pod for an objective, and store it.",
		Arguments: []*mcp.PromptArgument{{Name: "objective", Description: "Say what the pod is to find out.", Required: true}},
	}, func(ctx context.Context, arguments map[string]string) (string, error) {
		existing, err := library.List(ctx, "")
		return builderPrompt(arguments["objective"], existing), err
	})
}

func (r *runner) offerRuns(server *mcp.Server, caller *host.Session) {
	runs := history{caller.Host().Store()}
	offer.Tool(server, offer.Spec{
		Name: RunTool, OpenWorld: true,
		Description: "Run a pod on the user's model, and return its report and each agent's. Its agents may read the files and folders among its inputs, and call the tools that it lists, under the host's policy. It can take many minutes.",
	}, func(ctx context.Context, in RunArguments) (Run, error) { return whole(r.start(ctx, caller, in)) })
	offer.Tool(server, offer.Spec{
		Name: ResumeTool, OpenWorld: true, Description: "Carry on with a pod's run that was interrupted, failed or was cancelled. No finished step is repeated.",
	}, func(ctx context.Context, in ResumeArguments) (Run, error) { return whole(r.resume(ctx, caller, in)) })
	offer.Tool(server, offer.Spec{Name: GetRunTool, ReadOnly: true, Description: "Read a pod's run: its status and output, and each agent's."},
		func(ctx context.Context, in GetRunArguments) (Run, error) {
			return whole(runs.await(ctx, in.RunID, time.Duration(in.WaitSeconds)*time.Second))
		})
	offer.Tool(server, offer.Spec{Name: HistoryTool, ReadOnly: true, Description: "List the history of pods' runs, the latest first, without their outputs."}, runs.list)
	offer.Tool(server, offer.Spec{Name: CancelTool, Description: "Stop a pod's run, whichever process has it. Its finished steps are kept, and it can be resumed."},
		func(ctx context.Context, in RunIDArguments) (Run, error) { return whole(runs.cancel(ctx, in.RunID)) })
	offer.Tool(server, offer.Spec{Name: DeleteRunTool, Destructive: true, Description: "Delete a pod's run, with its agents' conversations and Evidence."},
		func(ctx context.Context, in RunIDArguments) (Deleted, error) {
			return Deleted{in.RunID}, runs.delete(ctx, in.RunID)
		})
}

func whole(r *Run, err error) (Run, error) {
	if err != nil {
		return Run{}, err
	}
	return *r, nil
}

const builderText = `Design a Consulting Pod for this objective:

%s

A pod is a small team of agents. Each has instructions, the only tools that it may call, and the agents whose reports it needs. Those that need none of each other run in parallel, each with its own open target.

1. See whether one of these pods already does it; the resource rea://pods/{id} has each in full, as a model for yours.
%s
2. Choose the inputs. Give each file or folder the type "path", since agents may read those and must ask for any other. Write {{NAME}} in instructions to use one.
3. Split the work into two to five agents, each with one question that tools can settle. The model that runs them may be small: say where to begin, when to stop, and what to report.
4. Give each the fewest tools that will do, by the names in your list of tools; the prefix rea__ may be left off. If there is one file, it is opened for them. With several, set an agent's "open" to an input's name.
5. End with one agent that needs the others, checks what matters most, and writes the report, with Evidence ids and what is still unknown.
6. Call rea_create_pod, and mend any fault that it names. Its arguments look like this:

{"name": "find-hosts", "description": "Which servers a program talks to.",
 "config": {"category": "network", "inputs": [{"name": "binary", "type": "path"}]},
 "agents": [
  {"name": "finder", "instructions": "List the host names and URLs in {{binary}}, each with the function that uses it.", "tools": ["search_strings", "xrefs"]},
  {"name": "reader", "needs": ["finder"], "instructions": "Read those functions. Report what is sent to each host.", "tools": ["procedure_pseudo_code"]}]}

Then show the user the pod, and how to run it with rea_run_pod. Do not run it unasked.`

func builderPrompt(objective string, existing Pods) string {
	const most = 30
	var lines []string
	for _, p := range existing.Pods[:min(len(existing.Pods), most)] {
		lines = append(lines, fmt.Sprintf("   - %s: %s", p.ID, tool.Shorten(strings.Join(strings.Fields(p.Description), " "), 200)))
	}
	if len(existing.Pods) > most {
		lines = append(lines, "   - and more, which rea_list_pods gives")
	}
	return fmt.Sprintf(builderText, strings.TrimSpace(objective), strings.Join(lines, "\n"))
}
