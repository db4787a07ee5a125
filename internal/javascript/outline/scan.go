package outline

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"math"
	"slices"
	"strings"

	"rea/internal/javascript/bundle"
	"rea/internal/javascript/graph"
	"rea/internal/javascript/syntax"
)

// scanner fills in the functions of a file. A fingerprint leaves out all that
// a rebuild may change: names of variables, numbers of modules and chunks,
// shortened export names, and hashes in file names.
type scanner struct {
	*File
	*syntax.Tree
	// blind marks the nodes whose value is left out, and keys the keys of properties.
	blind, keys []bool
	roles       []role // by symbol
	numbering   []numbered

	place   Place
	turn    int32 // changes with place
	next    int32 // the number of the next new variable
	text    []byte
	tops    [][]byte // the text so far of each module's top level
	regions bool
}

type numbered struct{ turn, number int32 }

// role is what a variable is to webpack.
type role uint8

const (
	plain role = iota
	require
	namespace // a module's exports
)

func newScanner(f *File) *scanner {
	t := f.tree
	s := &scanner{
		File: f, Tree: t, blind: make([]bool, len(t.Nodes)), keys: make([]bool, len(t.Nodes)),
		roles: make([]role, len(t.Symbols)), numbering: make([]numbered, len(t.Symbols)), tops: make([][]byte, len(f.Modules)),
		regions: slices.ContainsFunc(f.layout.Modules, func(m bundle.Module) bool { return m.Style == bundle.Region }),
	}
	if f.layout.Bundler == "webpack" {
		s.findRoles()
	}
	return s
}

func (s *scanner) findRoles() {
	factories := map[int32]bool{}
	for _, m := range s.layout.Modules {
		factories[m.Func] = factories[m.Func] || m.Style == bundle.Webpack
	}
	for i, symbol := range s.Symbols {
		inFactory := factories[s.Scopes[symbol.Scope].Func]
		if inFactory && symbol.Param == 3 || s.layout.Require != 0 && symbol.Init == s.Funcs[s.layout.Require].Node {
			s.roles[i] = require
		} else if inFactory && symbol.Param == 2 {
			s.roles[i] = namespace
		}
	}
	for i, symbol := range s.Symbols {
		if symbol.Init != 0 && s.isRequireCall(symbol.Init) {
			s.roles[i] = namespace
		}
	}
}

func (s *scanner) is(n syntax.ID, r role) bool {
	return s.Kind(n) == syntax.Ident && s.roles[s.Symbol(n)] == r
}

// isRequireCall recognises require(12), require.e(12) and require.t.bind(require, 12).
func (s *scanner) isRequireCall(n syntax.ID) bool {
	if s.Kind(n) != syntax.Call {
		return false
	}
	callee := n + 1
	for callee < n+3 && s.Kind(callee) == syntax.Member {
		callee++
	}
	return s.is(callee, require)
}

// scan takes the top levels first, so that their variables are numbered without a break.
func (s *scanner) scan() {
	s.place = Place{Module: -1}
	for _, top := range [...]bool{true, false} {
		for fn := range int32(len(s.Funcs)) {
			if (s.places[fn].Function == 0) == top {
				s.function(fn)
			}
		}
	}
	s.moveTo(Place{Module: -1})
	for module, text := range s.tops {
		s.seal(Place{int32(module), 0}, text)
	}
}

func (s *scanner) moveTo(p Place) {
	switch {
	case p == s.place:
		return
	case s.place.Module < 0:
	case s.place.Function == 0:
		s.tops[s.place.Module] = append(s.tops[s.place.Module], s.text...)
	default:
		s.seal(s.place, s.text)
	}
	s.place, s.text, s.next = p, s.text[:0], 0
	s.turn++
}

func (s *scanner) seal(p Place, text []byte) {
	row, sum := s.Row(p), sha256.Sum256(text)
	row.Fingerprint = hex.EncodeToString(sum[:8])
	slices.SortStableFunc(row.Literals, func(a, b graph.Literal) int { return cmp.Compare(a[0], b[0]) })
	row.Literals = slices.CompactFunc(row.Literals, func(a, b graph.Literal) bool { return a[0] == b[0] })
	slices.Sort(row.Reads)
	slices.Sort(row.Writes)
	row.Reads, row.Writes = slices.Compact(row.Reads), slices.Compact(row.Writes)
}

func (s *scanner) function(fn int32) {
	s.moveTo(s.places[fn])
	root := s.Funcs[fn].Node
	for n := root + 1; n < s.Next(root); {
		if s.regions {
			s.moveTo(s.within(fn, s.Nodes[n].Pos))
		}
		if s.node(fn, n) {
			n++
		} else {
			n = s.Next(n)
		}
	}
}

func (s *scanner) number(n int) { s.text = binary.AppendUvarint(s.text, uint64(n)) }

func (s *scanner) word(text string) {
	s.number(len(text))
	s.text = append(s.text, text...)
}

// node takes in one node, and reports whether its children are to follow.
func (s *scanner) node(fn int32, n syntax.ID) bool {
	node := s.Nodes[n]
	if (node.Kind == syntax.Call || node.Kind == syntax.Object || node.Kind == syntax.Array) && s.isBundlerTable(n) {
		s.text = append(s.text, byte(syntax.Opaque))
		return false
	}
	s.text = append(s.text, byte(node.Kind), byte(node.Op))
	switch node.Kind {
	case syntax.Function:
		return false
	case syntax.Ident:
		s.variable(fn, node.Value)
	case syntax.String, syntax.Regexp, syntax.ImportFrom, syntax.ExportFrom:
		s.literal(n)
	case syntax.Global:
		s.word(s.Text(n))
	case syntax.Alias, syntax.Export:
		if name := s.Text(n); len(name) > 2 { // shorter ones join the chunks of a bundle
			s.word(name)
		}
	case syntax.Number:
		if !s.blind[n] {
			s.text = binary.LittleEndian.AppendUint64(s.text, math.Float64bits(s.Numbers[node.Value]))
		}
	case syntax.Bool, syntax.Unary:
		s.number(int(node.Value))
	case syntax.Member:
		s.member(n)
	case syntax.Property:
		s.keys[n+1] = true
	case syntax.Call, syntax.Object, syntax.Array:
		s.blindRequire(n)
		s.number(s.Count(n))
	case syntax.Block:
		if n > 1 && !s.regions {
			s.number(s.Count(n))
		}
	case syntax.New, syntax.Binary, syntax.Class, syntax.Switch:
		s.number(s.Count(n))
	}
	return true
}

// variable gives a parameter by its position, and any other by its first use.
func (s *scanner) variable(fn, index int32) {
	symbol := &s.Symbols[index]
	if owner := s.Scopes[symbol.Scope].Func; symbol.Param != 0 {
		distance := 1
		for ; fn > owner && distance < 8; distance++ {
			fn = s.Funcs[fn].Parent
		}
		s.number(distance)
		s.number(int(symbol.Param))
		return
	}
	if s.numbering[index].turn != s.turn {
		s.numbering[index] = numbered{s.turn, s.next}
		s.next++
	}
	s.number(0)
	s.number(int(s.numbering[index].number))
}

func (s *scanner) name(n syntax.ID, written bool) {
	name := s.Text(n)
	if s.blind[n] && len(name) <= 2 || strings.HasPrefix(name, "#") {
		return
	}
	s.word(graph.StripHash(name))
	if row, i := s.Row(s.place), s.String(s.place.Module, name); written {
		row.Writes = append(row.Writes, i)
	} else {
		row.Reads = append(row.Reads, i)
	}
}

func (s *scanner) member(n syntax.ID) {
	s.blind[n] = s.is(n+1, namespace) || s.layout.Bundler == "webpack" && s.isRequireCall(n+1)
	s.name(n, s.Kind(n-1) == syntax.Assign)
}

func (s *scanner) literal(n syntax.ID) {
	if s.keys[n] {
		s.name(n, true)
		return
	}
	if s.blind[n] {
		return
	}
	text := s.Text(n)
	s.word(graph.StripHash(text))
	if len(text) > 1 {
		at, row := s.position(s.Nodes[n].Pos), s.Row(s.place)
		row.Literals = append(row.Literals, graph.Literal{s.String(s.place.Module, text), at[0], at[1]})
	}
}

// blindRequire hides the module ids and export names in a call of webpack's require.
func (s *scanner) blindRequire(n syntax.ID) {
	if s.layout.Bundler != "webpack" || !s.isRequireCall(n) {
		return
	}
	for arg := range s.Siblings(s.Next(n+1), s.Next(n)) {
		s.blind[arg] = true
		for item := range s.Children(arg) {
			if s.Kind(item) == syntax.Property {
				item++
			}
			s.blind[item] = s.Kind(arg) == syntax.Object || s.Kind(arg) == syntax.Array
		}
	}
}

// isBundlerTable recognises the lists of modules and chunks in a runtime.
func (s *scanner) isBundlerTable(n syntax.ID) bool {
	if s.layout.Bundler == "" {
		return false
	}
	if call, ok := s.layout.Calls[n]; ok && call.Wraps == 0 || s.layout.Tables[n] {
		return true
	}
	if s.Kind(n) != syntax.Object || s.layout.Require == 0 || s.place.Module != 0 || s.Nodes[n].Size == 1 {
		return false
	}
	for p := range s.Children(n) { // {12: "9f3c0a"} and {792: 0}
		if s.Nodes[p].Size != 3 || s.Kind(p) != syntax.Property {
			return false
		}
		isHash := s.Kind(p+2) == syntax.String && graph.IsHash(s.Text(p+2))
		if isFlag := s.Kind(p+1) == syntax.Number && s.Kind(p+2) == syntax.Number && s.Numbers[s.Nodes[p+2].Value] <= 1; !isHash && !isFlag {
			return false
		}
	}
	return true
}
