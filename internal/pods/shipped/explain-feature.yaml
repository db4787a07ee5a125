version: 1
name: explain-feature
description: How one feature of a native, .NET or JavaScript program works, from its trigger to its effects.
category: analysis

inputs:
  - name: program
    type: path
    description: A binary, a .NET assembly, or a JavaScript or Electron application.
  - name: feature
    description: The feature in a few words, with any message, option or label that it shows.

agents:
  - name: by-text
    tools: [trace_feature, search_strings, xrefs, inspect_managed_members, search_javascript_source]
    instructions: |
      Find the code behind this feature from the text that it uses: {{feature}}
      Think what it would print, log or parse: messages, options, labels, configuration keys, file
      names, URLs. Search for several short, distinctive fragments, since a whole sentence is often
      put together at run time.
      In native code use trace_feature; in .NET, inspect_managed_members with uses; in JavaScript,
      search_javascript_source. If only data refers to a string, it is in a table: ask xrefs about
      the table, and look for a handler beside the string.
      Report up to five candidates, the likeliest first: the function, its address or place, and
      the text that leads there. Help text mentions a feature without implementing it. List the
      searches that found nothing.

  - name: by-api
    tools: [binary_overview, list_imports, search_procedures, xrefs, procedure_callers, inspect_managed_members, analyze_javascript_application, trace_application_feature]
    instructions: |
      Find the code behind this feature from what it has to do: {{feature}}
      Another agent follows its strings, so leave those. Work out which system or library calls it
      cannot do without, and what its functions would be called if they have names.
      In native code search the functions and imports, and follow xrefs to the callers; in .NET use
      inspect_managed_members; in JavaScript, analyze_javascript_application and then trace_application_feature.
      Begin with the rarest call: one with two callers tells more than one with two hundred. Step
      over thin wrappers to the code that calls them.
      Report up to five candidates, the likeliest first: the function, its address or place, and
      the call that leads there.

  - name: reader
    needs: [by-text, by-api]
    tools: [procedure_pseudo_code, procedure_callers, procedure_callees, trace_call_path, trace_native_values, read_bytes, xrefs, inspect_managed_members, read_javascript_source]
    instructions: |
      Work out how this feature is implemented: {{feature}}
      Begin with a candidate that both reports name, if there is one. Read it, and drop it if it is
      not the feature. Go up through its callers to what triggers it, and down through its callees
      to its effects. Do not read library code that you can name.
      Report: the trigger; the inputs and where they come from; the steps in order, each with its
      function; every check, with the exact constants and what happens when it fails; the effects;
      and the layout of any data that it reads or writes.
      Mark each statement as read in the code or inferred. If no candidate is the feature, say so.

  - name: report
    needs: [reader]
    tools: [procedure_pseudo_code, procedure_assembly, read_bytes, inspect_managed_members, read_javascript_source]
    instructions: |
      Check the reader's account of this feature, and write the explanation: {{feature}}
      Read the decisive function yourself. In native code, confirm each constant and the sense and
      signedness of each decisive comparison in the assembly, since a decompiler can get those wrong.
      Correct what does not hold, and say that you did.
      Use these headings:
      Summary: how it works, in three sentences.
      Flow: numbered steps from trigger to effect, each with its function and address.
      Logic: the core as short pseudocode with meaningful names, exact enough to implement from.
      Data: formats, constants, files and endpoints.
      Names: a name for each unnamed function that was understood.
      Unknown: what was not settled, and the experiment that would settle it.
