// Package workspace holds the tools of the session family: opening and
// closing a target, and reading and moving retained Evidence.
package workspace

import "rea/internal/catalog/define"

// Family returns the tools.
func Family() define.Family {
	return define.Family{Name: define.SessionFamily, Title: "Session and Evidence", Tools: []*define.Tool{
		openBinary(), closeBinary(), binarySession(),
		getEvidenceBundle(), exportEvidenceBundle(), importEvidenceBundle(), inspectAnalysisView(),
	}}
}
