package swift

import (
	"strconv"
	"strings"
)

// A mangled name is a program for a stack machine: see docs/ABI/Mangling.rst in Swift's source.

// kind is what a node on the stack is.
type kind uint8

const (
	identifier kind = iota + 1
	typeName
	entity // a function, variable or the like
	extension
	emptyList   // y
	firstMarker // _
	variadic    // d
	effect      // throws, async and the like
	requirement
	signature
)

type node struct {
	kind kind
	text string
	// count is the number of elements of a tuple, or of parameters of a function.
	count      int
	tuple      bool
	function   bool
	class      bool
	enclosures []string // the names of a nominal type and those around it, the outermost first
}

// Bounds on what a short name can expand to.
const (
	maxDemangled = 2048
	maxNodes     = 1024
	maxWords     = 26
)

type demangler struct {
	text          string
	at            int
	stack         []node
	substitutions []node
	words         []string
	failed        bool
	// reference names the descriptor that the control byte at an offset refers to.
	reference func(at int) string
}

func (d *demangler) peek() byte {
	if d.at < len(d.text) {
		return d.text[d.at]
	}
	return 0
}

func (d *demangler) next() byte {
	c := d.peek()
	d.require(d.at < len(d.text))
	d.at = min(d.at+1, len(d.text))
	return c
}

func (d *demangler) take(c byte) bool {
	ok := d.peek() == c
	if ok {
		d.at++
	}
	return ok
}

func (d *demangler) require(ok bool) bool {
	d.failed = d.failed || !ok
	return !d.failed
}

func (d *demangler) push(n node) {
	if d.require(len(n.text) <= maxDemangled && len(d.stack) < maxNodes) {
		d.stack = append(d.stack, n)
	}
}

// remember pushes a node that later parts of the name may refer back to.
func (d *demangler) remember(n node) {
	d.push(n)
	d.substitutions = append(d.substitutions, n)
}

// popIf takes the top of the stack if it is of one of the kinds.
func (d *demangler) popIf(kinds ...kind) (node, bool) {
	for _, k := range kinds {
		if last := len(d.stack) - 1; last >= 0 && d.stack[last].kind == k {
			n := d.stack[last]
			d.stack = d.stack[:last]
			return n, true
		}
	}
	return node{}, false
}

func (d *demangler) drop(k kind) bool {
	_, ok := d.popIf(k)
	return ok
}

func (d *demangler) pop(kinds ...kind) node {
	n, ok := d.popIf(kinds...)
	d.require(ok)
	return n
}

func (d *demangler) popContext() node { return d.pop(identifier, typeName, entity, extension) }

func isDigit(c byte) bool { return '0' <= c && c <= '9' }
func isLower(c byte) bool { return 'a' <= c && c <= 'z' }
func isUpper(c byte) bool { return 'A' <= c && c <= 'Z' }

// natural returns -1 if no number comes next.
func (d *demangler) natural() int {
	start := d.at
	for isDigit(d.peek()) {
		d.at++
	}
	n, err := strconv.ParseInt(d.text[start:d.at], 10, 16)
	if err != nil {
		d.require(start == d.at)
		return -1
	}
	return int(n)
}

func (d *demangler) index() int {
	n := d.natural()
	d.require(d.take('_'))
	return n + 1
}

// identifier reads a name, which may be put together from words of earlier ones.
func (d *demangler) identifier() {
	var name string
	usesWords := d.take('0')
	d.require(d.peek() != '0' || !usesWords) // Punycode
	for !d.failed {
		for usesWords && (isLower(d.peek()) || isUpper(d.peek())) {
			c := d.next()
			if i := int(c|0x20) - 'a'; d.require(i < len(d.words) && len(name) < maxDemangled) {
				name += d.words[i]
			}
			usesWords = isLower(c)
		}
		if d.take('0') {
			break
		}
		if size := d.natural(); d.require(size > 0 && size <= len(d.text)-d.at) {
			d.learnWords(d.text[d.at : d.at+size])
			name, d.at = name+d.text[d.at:d.at+size], d.at+size
		}
		if !usesWords {
			break
		}
	}
	d.remember(node{kind: identifier, text: name})
}

func (d *demangler) learnWords(part string) {
	for i, start := 0, -1; i <= len(part); i++ {
		if start >= 0 && (i == len(part) || part[i] == '_' || isUpper(part[i]) && !isUpper(part[i-1])) {
			if i-start >= 2 && len(d.words) < maxWords {
				d.words = append(d.words, part[start:i])
			}
			start = -1
		}
		if start < 0 && i < len(part) && part[i] != '_' && !isDigit(part[i]) {
			start = i
		}
	}
}

func (d *demangler) repeat(n node, count int) {
	for i := 0; i < max(count, 1) && !d.failed; i++ {
		d.push(n)
	}
}

// substitute pushes earlier nodes again.
func (d *demangler) substitute() {
	for !d.failed {
		count, c := d.natural(), d.next()
		i := int(c|0x20) - 'a'
		if c == '_' {
			i, count = count+27, 1
		}
		if d.require((c == '_' || isLower(c) || isUpper(c)) && i < len(d.substitutions)) {
			d.repeat(d.substitutions[i], count)
		}
		if !isLower(c) {
			return
		}
	}
}

// qualified leaves out the modules of the standard library and of C, as source does.
func qualified(context, name string) string {
	if context == "" || context == "Swift" || context == "__C" {
		return name
	}
	return context + "." + name
}

// step runs one operator.
func (d *demangler) step() {
	switch c := d.peek(); {
	case isDigit(c):
		d.identifier()
	case c < ' ':
		if d.require(d.reference != nil && d.at+5 <= len(d.text)) {
			name := d.reference(d.at)
			d.require(name != "")
			d.remember(nominal(name))
			d.at += 5
		}
	default:
		if d.at++; !d.typeOperator(c) && !d.entityOperator(c) {
			d.failed = true
		}
	}
}

func demangleType(mangled string, reference func(at int) string) (string, bool) {
	d := demangler{text: mangled, reference: reference}
	for d.at < len(d.text) && !d.failed {
		d.step()
	}
	if len(d.stack) == 2 && d.stack[0].kind == identifier { // a protocol may lack its operator
		d.push(node{kind: typeName, text: d.popProtocol()})
	}
	name := d.pop(typeName).text
	return name, d.require(len(d.stack) == 0)
}

// descriptorName returns the type or protocol whose descriptor a symbol names.
func descriptorName(symbol string) string {
	mangled := strings.TrimSuffix(strings.TrimSuffix(strings.TrimPrefix(symbol, "$s"), "Mn"), "Mp")
	if name, ok := demangleType(mangled, nil); ok {
		return name
	}
	return symbol
}

// Demangle returns a Swift 5 symbol without its types, as in "App.Store.save(to:)".
// What follows a declaration and is not understood, such as a specialisation,
// is kept after a $. Any other name comes back as it is.
func Demangle(symbol string) string {
	mangled, ok := strings.CutPrefix(symbol, "$s")
	if !ok {
		return symbol
	}
	d, name := demangler{text: mangled}, symbol
	for d.at < len(d.text) && !d.failed {
		if d.step(); !d.failed && len(d.stack) == 1 && d.stack[0].kind == entity {
			name = strings.TrimSuffix(d.stack[0].text+"$"+mangled[d.at:], "$")
		}
	}
	return name
}

// DemangleClass returns "App.Store" for a Swift class or protocol as the Objective-C runtime names it.
func DemangleClass(name string) string {
	rest, ok := strings.CutPrefix(name, "_Tt")
	d, full := demangler{text: strings.TrimSuffix(strings.TrimLeft(rest, "CVOP"), "_")}, ""
	for ok && d.at < len(d.text) && !d.failed {
		private := d.take('P') // the file's discriminator follows
		if size := d.natural(); d.require(size > 0 && size <= len(d.text)-d.at) {
			if d.at += size; !private {
				full = qualified(full, d.text[d.at-size:d.at])
			}
		}
	}
	if d.failed || full == "" {
		return name
	}
	return full
}
