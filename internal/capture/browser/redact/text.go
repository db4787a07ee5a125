package redact

import (
	"reflect"
	"strings"
	"unicode/utf8"
)

// Text is a string that came from a page or from a request, and so may hold a
// credential. Giving a field this type is what gets it cleaned by [Redactor.All].
type Text string

const (
	// CutMark ends a Text that was too long to keep whole.
	CutMark = "…[cut]"
	// cutMargin covers the start of a credential that a cut left too short to recognise.
	cutMargin = 8 * fragment
)

// Cut keeps at most limit bytes of text.
func Cut(text string, limit int) Text {
	if len(text) <= limit {
		return Text(text)
	}
	return Text(head(text, limit) + CutMark)
}

// IsCut reports whether the end of the text is missing.
func (t Text) IsCut() bool { return strings.HasSuffix(string(t), CutMark) }

func head(text string, size int) string {
	for size > 0 && size < len(text) && !utf8.RuneStart(text[size]) {
		size--
	}
	return text[:max(0, size)]
}

// All cleans every Text that pointer leads to through exported fields, pointers and slices.
func (r *Redactor) All(pointer any) { r.walk(reflect.ValueOf(pointer)) }

func (r *Redactor) walk(v reflect.Value) {
	switch {
	case v.Type() == reflect.TypeFor[Text]():
		text, cut := strings.CutSuffix(v.String(), CutMark)
		if text = r.Clean(strings.ToValidUTF8(text, "\uFFFD")); cut {
			text = head(text, len(text)-cutMargin) + CutMark
		}
		v.SetString(text)
	case v.Kind() == reflect.Pointer && !v.IsNil():
		r.walk(v.Elem())
	case v.Kind() == reflect.Slice && v.Type().Elem().Kind() != reflect.Uint8:
		for i := range v.Len() {
			r.walk(v.Index(i))
		}
	case v.Kind() == reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() {
				r.walk(value)
			}
		}
	}
}
