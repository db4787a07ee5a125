package decompile

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"

	"rea/internal/native/ctype"
	"rea/internal/native/decompile/discover"
	"rea/internal/native/decompile/emit"
	"rea/internal/native/image"
	"rea/internal/native/program"
)

// world answers the writer's questions about the rest of the program.
type world struct {
	*Decompiler
	query discover.Query
}

func (w world) Name(addr uint64) string { return w.nameAt(addr) }

func (d *Decompiler) nameAt(addr uint64) string {
	if name := d.notes.Names[addr]; name != "" {
		return name
	}
	if imp, ok := d.program.ImportAt(addr); ok {
		return plainName(image.DemangleShort(imp.Name))
	}
	if g, ok := d.debug().Global(addr); ok && g.Address == addr {
		return g.Name
	}
	if name := d.program.NameAt(addr); name != "" {
		return plainName(name)
	}
	return GoDataName(d.program.Image(), addr)
}

// Identifier returns how pseudocode spells a name.
func Identifier(name string) string { return ctype.Identifier(plainName(name)) }

// plainName keeps the name of a C++ or Go function readable once it is made an identifier.
func plainName(name string) string {
	if strings.HasPrefix(name, "-[") || strings.HasPrefix(name, "+[") || strings.HasSuffix(name, ":)") || strings.Contains(name, "_$_") { // Objective-C and Swift
		return strings.Join(strings.FieldsFunc(name, func(r rune) bool { return strings.ContainsRune("-+[]():_$ ", r) }), "_")
	}
	if name = spellOperator(name); !strings.ContainsAny(name, "<(:~ /") {
		return name
	}
	var b strings.Builder
	depth := 0
	for _, r := range name[strings.LastIndexByte(name[:strings.IndexAny(name+"[", "[<")], '/')+1:] {
		switch {
		case r == '<':
			depth++
		case r == '>' && depth > 0:
			depth--
		case depth == 0 && !strings.ContainsRune("(*)", r):
			b.WriteRune(r)
		}
	}
	return cmp.Or(strings.NewReplacer("::~", "_destroy_", "::", "_").Replace(b.String()), name)
}

var (
	operatorName = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`\boperator(\(\)|\[\]|<=>|->\*?|<<=?|>>=?|\+\+|--|&&|\|\||[-+*/%^&|<>=!]=?|[~,]) ?`)
	})
	operatorWords = strings.NewReplacer("()", "_call", "[]", "_index", "<=>", "_compare", "->", "_arrow", "<<", "_shl", ">>", "_shr",
		"++", "_increment", "--", "_decrement", "&&", "_and", "||", "_or", "==", "_eq", "!=", "_ne", "<=", "_le", ">=", "_ge", "<", "_lt", ">", "_gt",
		"=", "_assign", "+", "_plus", "-", "_minus", "*", "_star", "/", "_divide", "%", "_mod", "^", "_xor", "&", "_bitand", "|", "_bitor",
		"!", "_not", "~", "_complement", ",", "_comma", " ", "")
)

// spellOperator turns operator+= into operator_plus_assign.
func spellOperator(name string) string {
	if !strings.Contains(name, "operator") {
		return name
	}
	return operatorName().ReplaceAllStringFunc(name, operatorWords.Replace)
}

func (w world) IsFunction(addr uint64) bool {
	if !w.program.Image().IsCode(addr) {
		return false
	}
	return w.ImportAt(addr) != nil || w.query.Callee(addr).Proto != nil
}

func (w world) FunctionType(addr uint64) *ctype.Type {
	if p := w.query.Callee(addr).Proto; p != nil {
		return p.Type()
	}
	return nil
}

func (w world) ImportAt(addr uint64) *image.Import {
	if imp, ok := w.program.ImportAt(addr); ok {
		return imp
	}
	return nil
}

func (w world) Library(name string) *ctype.Type {
	return cmp.Or(w.library.Function(name), w.library.Global(name))
}

func (w world) Variable(addr uint64) (uint64, *ctype.Type) {
	if imp := w.ImportAt(addr); imp != nil {
		return addr, cmp.Or(w.scope.Object(imp.Name), w.library.Global(imp.Name))
	}
	start, t := addr, (*ctype.Type)(nil)
	if g, ok := w.debug().Global(addr); ok {
		start, t = g.Address, g.Type
	} else if s := sizedSymbol(w.program.Image(), addr); s != nil && w.notes.Names[addr] == "" {
		start = s.Address
	}
	if len(w.notes.Declarations) > 0 {
		if own := w.scope.Object(w.nameAt(start)); own != nil && own.Under().Kind != ctype.Func {
			t = own
		}
	}
	return start, t
}

// sizedSymbol returns the data symbol that holds addr, or nil.
func sizedSymbol(img *image.Image, addr uint64) *image.Symbol {
	symbols := img.Symbols()
	i, _ := slices.BinarySearchFunc(symbols, addr+1, func(s image.Symbol, at uint64) int { return cmp.Compare(s.Address, at) })
	for i--; i >= 0; i-- {
		s := &symbols[i]
		if s.Kind == image.Data && addr-s.Address < s.Size {
			return s
		}
		if i == 0 || symbols[i-1].Address != s.Address {
			break
		}
	}
	return nil
}

// maxLiteral is the longest string that is written as a literal.
const maxLiteral = 4000

func (w world) Text(addr uint64) (emit.Literal, bool) {
	img := w.program.Image()
	data := img.Bytes(addr)
	if !img.ReadOnly(addr) || len(data) == 0 || w.notes.Names[addr] != "" || img.RelocationAt(addr) != nil {
		return emit.Literal{}, false
	}
	if s := sizedSymbol(img, addr); s != nil && !strings.HasPrefix(s.Name, "__") && !strings.HasPrefix(s.Name, ".") {
		return emit.Literal{}, false
	}
	s, ok := w.program.StringAt(addr)
	if ok && s.Encoding == program.UTF16 && img.Format == image.PE && len(s.Text) <= maxLiteral {
		return emit.Literal{Text: s.Text, Wide: true}, true
	}
	n := slices.Index(data[:min(len(data), maxLiteral)], 0)
	if n < 0 || slices.ContainsFunc(data[:n], isControl) || n == 0 && !amongStrings(img, addr) {
		return emit.Literal{}, false
	}
	// A short string may be the first word of a table, unless more text follows or it is not aligned as one.
	more := n+1 < len(data) && data[n+1] >= ' ' && data[n+1] <= '~'
	ascii := ok && s.Encoding == program.UTF8 || !slices.ContainsFunc(data[:n], func(c byte) bool { return c > '~' })
	if !ascii {
		return emit.Literal{}, false
	}
	utf16 := n == 1 && addr%2 == 0 && len(data) > 5 && more && data[3] == 0 && data[4] != 0 && data[5] == 0
	return emit.Literal{Text: string(data[:n]), Doubtful: n == 0 || utf16 || n < 4 && !more && addr%4 == 0}, true
}

func (w world) Bytes(addr, n uint64) (string, bool) {
	data := w.program.Image().Bytes(addr)
	if n > uint64(min(len(data), maxLiteral)) {
		return "", false
	}
	return string(data[:n]), true
}

// isControl reports whether c is a control character that text does not have.
func isControl(c byte) bool { return c < ' ' && (c < '\a' || c > '\r') && c != 0x1b }

// amongStrings reports whether the zero at addr ends a string or comes before one. Any other is as likely to start a table.
func amongStrings(img *image.Image, addr uint64) bool {
	const window, shortest = 32, 3
	isText := func(b []byte) bool {
		return !slices.ContainsFunc(b, func(c byte) bool { return isControl(c) || c > '~' })
	}
	if before := img.Bytes(addr - 2); len(before) > 2 && isText(before[:2]) {
		return true
	}
	data := img.Bytes(addr)
	data = data[:min(len(data), window)]
	next, _, _ := bytes.Cut(bytes.TrimLeft(data, "\x00"), []byte{0})
	return isText(next) && (len(next) >= shortest || len(next) > 0 && data[1] >= ' ')
}

// declared returns the type that the analyst, DWARF or the C library gives a function, or nil.
func (d *Decompiler) declared(addr uint64) *ctype.Type {
	if text := d.notes.Functions[addr].Prototype; text != "" {
		if _, t, err := d.scope.ParsePrototype(text); err == nil {
			return t
		}
	}
	if len(d.notes.Declarations) > 0 {
		if t := d.scope.Object(d.nameAt(addr)); t != nil && t.Under().Kind == ctype.Func {
			return t
		}
	}
	if imp, ok := d.program.ImportAt(addr); ok {
		return d.library.Function(imp.Name)
	}
	if f := d.debug().Function(addr); f != nil && d.keepsPrototype(addr, f) && d.program.Image().Go() == nil {
		return f.Type
	}
	if text := d.program.Image().ObjC().Prototype(addr); text != "" {
		if _, t, err := d.scope.ParsePrototype(text); err == nil {
			return t
		}
	}
	if main, ok := d.program.Main(); ok && main == addr && d.program.Image().Go() == nil && d.program.NameAt(addr) == "main" {
		_, t, _ := d.scope.ParsePrototype("int main(int argc, char **argv, char **envp)")
		return t
	}
	return nil
}

// keepsPrototype reports whether the code at addr takes the parameters of its source. A function that was also
// inlined does when other files can link to it: a copy with other parameters gets another name, such as f.isra.0.
func (d *Decompiler) keepsPrototype(addr uint64, f *ctype.DebugFunction) bool {
	s := d.program.Image().SymbolAt(addr)
	return !f.MayDiffer || f.External && s != nil && s.Name == f.Name && s.Binding != image.Local && s.Source != image.FromDWARF
}

// countedStrings returns the strings with no terminator that the function refers to. Of two at one address, it has the longer.
func (j *job) countedStrings() map[uint64]string {
	var texts map[uint64]string
	for _, r := range j.fn.Refs {
		if r.Length == 0 || r.Length > maxLiteral {
			continue
		}
		if s, ok := j.program.StringFor(r); ok && !s.Terminated && len(s.Text) > len(texts[r.To]) {
			if texts == nil {
				texts = map[uint64]string{}
			}
			texts[r.To] = s.Text
		}
	}
	return texts
}
