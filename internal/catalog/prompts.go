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
	}, {
		Name:        "prepare_bounded_process_capture",
		Description: "Design and run the smallest capture that answers a question about a program's behaviour.",
		Arguments: []PromptArgument{
			{"behavior_question", "What the run should show.", true}, {"executable", "The program to run.", true},
			{"working_directory", "The folder to run it in.", true}, {"prior_capture_evidence_id", "An earlier capture to compare with.", false},
		},
		Steps: `1. A capture runs the program with the user's rights; it is not a sandbox. If you do not know what the program does, read it first with open_binary and trace_feature, and say what it may touch.
2. Choose the fewest arguments and events that answer behavior_question. Give each input a wait_for with its prompt, end with the input or signal that makes the program exit, and set a short timeout_ms.
3. Name only the folders that matter in filesystem_observation_paths. Put no secret in environment: it is recorded.
4. Call capture_process_scenario. If coverage is partial, mend the scenario by what its limitations say.
5. Capture it again, or take prior_capture_evidence_id, and call compare_process_captures to learn whether the behaviour is repeatable.
6. Answer with an evidence_id for each claim, and call record_unknown for what the run did not show.`,
	}, {
		Name:        "verify_reconstruction",
		Description: "Check that a rebuilt feature behaves as the original does.",
		Arguments: []PromptArgument{
			{"reconstruction_goal", "What was rebuilt, and what must be the same.", true},
			{"comparison_evidence_id", "A comparison that has been made already.", false}, providerID,
		},
		Steps: `1. Split reconstruction_goal into claims that a run can check. Include errors and edge cases; the original's branches, in procedure_pseudo_code, show which there are.
2. Capture the original for each with capture_process_scenario or capture_browser_scenario. build_reconstruction_obligation_ledger lists what they oblige.
3. Run the same scenarios on the reconstruction, from the same files. Compare each pair, with the original on the left.
4. Call verify_reconstruction with a claim for each comparison, comparison_evidence_id included. A failure gives the first difference: mend it and repeat step 3.
5. Build the ledger again with reconstruction_sha256, or for web pages with manifest.bindings, and give it to evaluate_reconstruction_coverage.
6. Report each claim as pass, fail or unknown, with its evidence_id. Never report unknown as a pass, and say which inputs were not tried.`,
	}, {
		Name:        "audit_residual_unknowns",
		Description: "Review the open questions of an investigation, and close those that Evidence answers.",
		Arguments: []PromptArgument{
			{"audit_scope", "The feature or conclusion to audit.", true}, {"unknown_id", "One question to start from.", false},
			{"evidence_id", "One record to start from.", false},
		},
		Steps: `1. Call list_unknowns, and get_evidence_bundle with detail summary. Keep what bears on audit_scope.
2. Read the limitations of the Evidence that the conclusion rests on. Call record_unknown for each gap that has no question yet, and put Evidence that is in doubt in contradicting_evidence_ids.
3. Take the questions by severity. Run the probe that would answer each, if it is within what the user asked for.
4. Call update_unknown with the latest revision. Resolve a question as verified only with Evidence that answers it.
5. Report what was closed, what stays open, and the next probe for each. export_evidence_bundle keeps the questions with the Evidence.`,
	}}
}
