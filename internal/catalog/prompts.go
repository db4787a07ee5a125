package catalog

// Prompt is a guided investigation.
type Prompt struct {
	Name        string
	Description string
	Arguments   []PromptArgument
	Steps       string
}

// PromptArgument is something that the user fills in.
type PromptArgument struct {
	Name        string
	Description string
	Required    bool
}

// Prompts returns every prompt.
func Prompts() []Prompt {
	targetPath := PromptArgument{"target_path", "The file to open, if it is not open yet.", false}
	document := PromptArgument{"document", "The open document's name.", false}
	procedure := PromptArgument{"procedure", "A function to start from, by name or address.", false}
	providerID := PromptArgument{"provider_id", "The engine to open the file with.", false}
	return []Prompt{{
		Name:        "investigate_feature",
		Description: "Explain how one feature of a program works, from Evidence.",
		Arguments:   []PromptArgument{{"feature", "The behaviour to explain.", true}, targetPath, document, procedure, providerID},
		Steps: `1. Open target_path with open_binary if it is given, and read binary_overview.
2. Think of text that the feature shows, reads or logs, and of the library calls it needs. Give each to trace_feature.
3. Read the functions that turn up with procedure_pseudo_code. Go up with procedure_callers until you meet the trigger, and down with procedure_callees until you meet the effect.
4. Name each function that you understand with set_address_name.
5. Answer with the trigger, the steps and the effect. Cite an evidence_id for each claim, mark what you inferred, and list what is still unknown.`,
	}, {
		Name:        "compare_application_versions",
		Description: "Find what changed between two versions of a program.",
		Arguments: []PromptArgument{
			{"left_target_path", "The older version.", true}, {"right_target_path", "The newer version.", true},
			{"left_manifest_id", "The older version's manifest, if it was inventoried.", false},
			{"right_manifest_id", "The newer version's manifest, if it was inventoried.", false},
			{"focus_occurrence_id", "One member to concentrate on.", false},
		},
		Steps: `1. For native binaries, call match_native_functions with both paths. It pairs functions even when both are stripped.
2. Call it again with procedure set to each changed function that matters, to see the difference. Read added functions with procedure_pseudo_code.
3. Use procedure_callers to learn which features each change reaches.
4. Report changes of behaviour apart from the compiler's noise. Cite an evidence_id for each, and say what could not be paired.`,
	}, {
		Name:        "trace_crash",
		Description: "Work back from a crash to its likely cause.",
		Arguments: []PromptArgument{
			{"crash_signal", "What is known: the signal, address, message or stack.", true}, targetPath, document, procedure,
			{"capture_evidence_id", "A capture of the crash.", false},
		},
		Steps: `1. Open target_path with open_binary if it is given. A run-time address differs from the file's by the load base; binary_overview gives image_base.
2. Find the place with resolve_containing_procedure for an address, or with trace_feature for a message.
3. Read it with analyze_function, and work out which value was wrong.
4. Follow that value back through procedure_callers, and use trace_call_path to see how input reaches it.
5. Give the most likely cause and the condition that triggers it. Cite an evidence_id for each step, and say what only a run could confirm.`,
	}}
}
