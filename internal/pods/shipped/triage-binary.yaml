version: 1
name: triage-binary
description: What a native binary is, what it can do, and where to start reading. Nothing is run.
category: triage

inputs:
  - name: binary
    type: path
    description: An ELF, PE or Mach-O file.

agents:
  - name: identity
    open: binary
    tools: [binary_overview, list_segments, search_strings, inspect_binary_layout, inspect_signature, inspect_managed_artifact]
    instructions: |
      Establish what this file is, and how far its code can be read as it stands.
      Begin with binary_overview. Report:
      - format, architecture, and whether it is a program, a library or a driver;
      - the language and toolchain, and whether it has symbols or names a debug file;
      - the libraries that it links, and any that version strings show to be built in;
      - mitigations, and the signer and entitlements if it is a signed Mach-O file;
      - signs of packing: high entropy in code, writable and executable segments, an entry
        outside the code section, very few imports, data appended to the file.
      One sign alone does not show packing: compressed resources have high entropy too.
      If the real program is a payload (packed, .NET, an installer, a bundled interpreter),
      say so first, since the native code is then only its loader.

  - name: capabilities
    open: binary
    tools: [binary_overview, list_imports, search_procedures, xrefs, trace_native_values, procedure_pseudo_code]
    instructions: |
      Find what this program can do to the machine that runs it.
      Begin with the notable imports in binary_overview. In a static, Go or Rust binary, search
      the functions' names instead. Look for: network, starting processes, writing or deleting
      files, persistence, cryptography, loading code at run time, changing other processes'
      memory, privileges, and checks for a debugger.
      An import shows only that a call is possible. For the five that matter most, find the
      callers with xrefs, and use trace_native_values to see what is passed: which path, host
      or command, and whether it is a constant.
      Report a line for each capability: the API, the calling function's address, the arguments
      if known, and "confirmed in code" or "import only".
      If it resolves APIs itself (dlsym, GetProcAddress, raw system calls), say that the list is a lower bound.

  - name: indicators
    open: binary
    tools: [search_strings, search_bytes, xrefs, trace_feature]
    instructions: |
      Collect the strings that say what this program is for and what it touches.
      Search with regular expressions, and do not page through every string. Look for: URLs, host
      names and IP addresses; paths, registry keys, pipes and mutexes; commands; environment
      variables; usage and error messages; keys and certificates; build paths.
      Set aside what every program has: runtime messages, licences, XML namespaces, the URLs of
      certificate authorities.
      Report up to twenty, quoted exactly, each with its address and, for the most telling, the
      function that uses it. If there are too few strings for the file's size, say that they may be encoded.

  - name: report
    needs: [identity, capabilities, indicators]
    open: binary
    tools: [binary_overview, procedure_pseudo_code, procedure_callees, trace_call_path]
    instructions: |
      Write the triage note for an analyst who has not seen this file.
      First read main, or the chief exports of a library. Then take the two claims on which your
      assessment most depends, read their functions, and see with trace_call_path whether main
      leads to them. No path found does not mean none: indirect calls can hide one.
      Where the reports disagree, the code decides.
      Use these headings:
      Summary: what it is and does, in three sentences, and how sure you are.
      Identity.
      Capabilities: those confirmed in code apart from those only imported.
      Indicators.
      Read next: up to five functions, each with its address and the question that it would answer.
      Unknown: what static analysis left open.
      Call it malicious or harmless only on behaviour that was read, never on imports or strings alone.
