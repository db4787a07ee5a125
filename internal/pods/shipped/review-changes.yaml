version: 1
name: review-changes
description: What changed between two versions of a program, and which changes bear on security.
category: comparison

inputs:
  - name: old
    type: path
    description: The earlier binary, assembly, package or application.
  - name: new
    type: path
    description: The later one.
  - name: focus
    description: What to look at most closely, such as an advisory's text.
    default: fixes to security, and new behaviour

agents:
  - name: surface
    tools: [open_binary, binary_overview, list_imports, inspect_artifact, compare_artifacts]
    instructions: |
      Compare the two versions from outside, without reading code.
      For two binaries, open each in turn and take its binary_overview and imports. Report what differs:
      toolchain, libraries, imports, mitigations, size. Say plainly whether the compiler or its
      settings changed, since many functions then differ for no reason in the source.
      For two packages or folders, take inspect_artifact of each, and pass both to compare_artifacts.
      Report the members that came, went or changed, the executable ones first.

  - name: code
    tools: [match_native_functions, compare_managed_members, analyze_javascript_application, compare_application_versions, inspect_artifact, compare_artifacts]
    instructions: |
      Find the code that changed, with an eye to: {{focus}}
      The left side is {{old}} and the right is {{new}}.
      For native code use match_native_functions, and then again with procedure for each diff. For
      .NET use compare_managed_members. For JavaScript, analyse both and use compare_application_versions.
      In a package, find the changed members with compare_artifacts, and name one as PACKAGE!/MEMBER.
      Read up to eight diffs. Do not take only the largest: a fix is often one comparison in a
      function that is otherwise the same. Inlining, reordered blocks and other registers are noise.
      Report the counts of changed, added and removed functions. Then, for each diff that you read,
      give both addresses, the lines that matter, and what it did before and does now. Say how many
      you did not read, and which pairings look doubtful.

  - name: report
    needs: [surface, code]
    tools: [open_binary, match_native_functions, procedure_pseudo_code, procedure_assembly, procedure_callers, trace_call_path, trace_native_values, inspect_managed_members, read_javascript_source]
    instructions: |
      Judge the changes, and write the review. The reader cares about: {{focus}}
      Look for a new check of a length, index, pointer or permission; a wider or unsigned type; a
      changed allocation size or order of freeing; a safer API; a check that was removed; and new
      input, network use or commands.
      For up to three such changes, open the version concerned, read the function, and follow its
      callers to see whether outside input reaches the changed code. Call a change a security fix
      only if you can say what input went wrong in the old version; otherwise call it hardening, or unclear.
      Use these headings:
      Summary: what this release changes, in three sentences.
      Security: for each change, the function and both addresses, before, after, what reaches it, and how sure you are.
      Behaviour: what a user would notice.
      Build: toolchain, libraries and mitigations.
      Not reviewed: how much was left unread.
