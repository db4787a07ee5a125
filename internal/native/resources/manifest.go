package resources

import (
	"bytes"
	"encoding/xml"
	"errors"
	"io"
	"strings"

	"rea/internal/files"
)

// maxManifest is how much of a manifest is read.
const maxManifest = 1 << 20

// Manifest is a side-by-side manifest.
type Manifest struct {
	Text           string
	Identity       string // its name and version
	ExecutionLevel string // asInvoker, highestAvailable or requireAdministrator
	UIAccess       bool
	AutoElevate    bool
	Dependencies   []string // each a name and a version
}

// readManifest returns the text, and what was understood of it, even with an error.
func readManifest(data []byte) (*Manifest, error) {
	text, err := io.ReadAll(files.JSONText(bytes.NewReader(data[:min(len(data), maxManifest)])))
	if err != nil {
		return nil, err
	}
	m := &Manifest{Text: strings.ToValidUTF8(strings.Trim(string(text), "\x00 \t\r\n"), "\ufffd")}
	decoder := xml.NewDecoder(strings.NewReader(m.Text))
	decoder.CharsetReader = func(_ string, r io.Reader) (io.Reader, error) { return r, nil } // it is UTF-8 by now
	for previous := ""; ; {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return m, nil
		} else if err != nil {
			return m, err
		}
		switch token := token.(type) {
		case xml.StartElement:
			m.element(token, previous)
			previous = token.Name.Local
		case xml.CharData:
			m.AutoElevate = m.AutoElevate || previous == "autoElevate" && strings.EqualFold(string(bytes.TrimSpace(token)), "true")
		}
	}
}

func (m *Manifest) element(e xml.StartElement, previous string) {
	attribute := func(name string) string {
		for _, a := range e.Attr {
			if a.Name.Local == name {
				return a.Value
			}
		}
		return ""
	}
	switch identity := strings.TrimSpace(attribute("name") + " " + attribute("version")); {
	case e.Name.Local == "requestedExecutionLevel":
		m.ExecutionLevel, m.UIAccess = attribute("level"), strings.EqualFold(attribute("uiAccess"), "true")
	case e.Name.Local != "assemblyIdentity":
	case previous == "dependentAssembly":
		m.Dependencies = append(m.Dependencies, identity)
	case m.Identity == "":
		m.Identity = identity
	}
}
