// A tool's remedy names other tools and their arguments. The page has keys and views in their place.

/** @type {[RegExp, string][]} */
const wordings = [
  [/^Find the name with search_procedures or list_names/, "Search the functions (f) or the imports (i)"],
  [/^list_segments gives/, "The overview gives"],
  [/^Use xrefs to see what refers to it, .*/, "Press x to see what refers to it, or h for its bytes."],
  [/^Read it with procedure_assembly/, "Read its assembly in Code, or its blocks in Graph"],
  [/^Compare their symbols with inspect_binary_layout/, "Compare them as files"],
  [/^Open the binary with provider_id builtin/, "Start rea ui with --provider builtin"],
  [/set format to raw-binary, with its architecture and entry_point/, "start rea ui with --raw and --arch"],
  [/as raw-binary, with its architecture and entry_point/, "with rea ui --raw and --arch"],
  [/rerun \w+ with integrity_policy=\S+ \((.*?)\)/, "start rea ui with $1"],
  [/To start afresh, call close_binary and then open_binary; .*/, "To start afresh, start rea ui again; --provider chooses another engine."],
  [/again with open_binary/, "again (o)"],
  [/^Give path, or call open_binary first|^Call open_binary first/, "Press o to open a file"],
  [/^It is native code: use open_binary .*|^Read it as native code, with open_binary .*/, "Read it as native code, in Overview and Code."],
  [/\w+ and inspect_binary_layout give/, "Overview and Hex give"],
  [/inspect_artifact(?: \(.*?\))? lists/, "Files lists"],
  [/^Read it with list_unknowns, .*/, "Reload the page, and make the change again."],
  [/^Pass the Evidence inline, .*/, "Import a bundle that holds it. The ledger lasts until the target is closed or rea ui ends."],
  [/, or rea_list_\w+,/, ""],
  [/^Change it with update_unknown/, "Change it where it is listed"],
];

/** @param {string} remedy */
export const forThePage = (remedy) => wordings.reduce((text, [tools, page]) => text.replace(tools, page), remedy);
