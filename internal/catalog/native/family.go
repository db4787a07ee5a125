// Package native holds the tools that explore a native binary.
package native

import "rea/internal/catalog/define"

// Family returns the tools that read a binary.
func Family() define.Family {
	return define.Family{Name: "native", Title: "Native binaries", Tools: []*define.Tool{
		binaryOverview(), inspectBinaryLayout(), listSegments(),
		listProcedures(), searchProcedures(), listStrings(), searchStrings(), listNames(), listImports(), searchBytes(),
		xrefs(), findXrefsToName(), traceFeature(),
		procedureAddress(), resolveContainingProcedure(), procedureInfo(), procedureAssembly(), readFunctionInstructions(),
		procedurePseudoCode(), readFunctionPseudocode(), batchDecompile(), analyzeFunction(), traceNativeValues(),
		procedureCallers(), procedureCallees(), procedureReferences(), getCallGraph(), traceCallPath(),
		readData(), readBytes(), addressToFileOffset(), compareFunctions(), matchNativeFunctions(),
	}}
}

// AnnotationFamily returns the tools that annotate a binary and move in it.
func AnnotationFamily() define.Family {
	return define.Family{Name: "annotation", Title: "Annotations and the cursor", Tools: []*define.Tool{
		annotateNativeFunction(), setAddressName(), setAddressesNames(), setComment(), setInlineComment(), setBookmark(), unsetBookmark(),
		addressName(), comment(), inlineComment(), listBookmarks(), inspectAddressContext(),
		getNavigationContext(), listDocuments(), currentDocument(), currentAddress(), currentProcedure(),
		gotoAddress(), nextAddress(), prevAddress(),
	}}
}
