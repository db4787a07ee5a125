package calls

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"rea/internal/native/ctype"
)

// abi is where a platform passes values.
type abi struct {
	integers     []string
	result, link string // link is any register where the return address is pushed instead
	vector       string // prefix of the eight registers for floating point
	pushed       uint64 // by a call
}

const vectorArguments = 8

func abiOf(architecture string) abi {
	if architecture == "arm64" {
		return abi{[]string{"x0", "x1", "x2", "x3", "x4", "x5", "x6", "x7"}, "x0", "lr", "v", 0}
	}
	return abi{[]string{"rdi", "rsi", "rdx", "rcx", "r8", "r9"}, "rax", "rax", "xmm", 8}
}

func little(data []byte) uint64 { return binary.LittleEndian.Uint64(append(data, make([]byte, 8)...)) }

func (t *tracer) word(ctx context.Context, addr uint64) (uint64, error) {
	data, err := t.d.read(ctx, addr, 8)
	return little(data), err
}

func isFloat(typ *ctype.Type) bool { return typ != nil && typ.Under().Kind == ctype.Floating }

// Readable reports whether every part of a prototype is a scalar of at most 8 bytes, whose place is certain.
func Readable(prototype *ctype.Type) bool {
	awkward := func(t *ctype.Type) bool { return t.Under().IsRecord() || t.Under().Kind != ctype.Array && t.Size() > 8 }
	return !awkward(prototype.Elem) && !slices.ContainsFunc(prototype.Params, func(p ctype.Param) bool { return awkward(p.Type) })
}

// cursor hands out the places of arguments, in order.
type cursor struct {
	stop
	integers, floats, stacked int
}

func (t *tracer) nextArgument(ctx context.Context, c *cursor, typ *ctype.Type) (uint64, error) {
	switch {
	case isFloat(typ) && c.floats < vectorArguments:
		c.floats++
		data, err := t.d.vector(ctx, c.thread, t.abi.vector+strconv.Itoa(c.floats-1))
		return little(data), err
	case !isFloat(typ) && c.integers < len(c.arguments):
		c.integers++
		return c.arguments[c.integers-1], nil
	}
	c.stacked++
	return t.word(ctx, c.sp+t.abi.pushed+8*uint64(c.stacked-1))
}

// arguments returns the values, and for each the address of text that the function may write, or 0.
func (t *tracer) arguments(ctx context.Context, s stop, prototype *ctype.Type) (values []Value, pointers []uint64, err error) {
	params := make([]ctype.Param, t.request.Registers)
	if prototype != nil {
		params = slices.Clone(prototype.Params)
	}
	c := &cursor{stop: s}
	for i := 0; i < len(params); i++ {
		typ := params[i].Type
		raw, err := t.nextArgument(ctx, c, typ)
		if err != nil {
			return nil, nil, err
		}
		value, err := t.value(ctx, raw, typ)
		if err != nil {
			return nil, nil, err
		}
		if value.Name = params[i].Name; !mayBeText(typ) || isConstText(typ) {
			raw = 0
		}
		values, pointers = append(values, value), append(pointers, raw)
		if prototype != nil && prototype.Variadic && i == len(prototype.Params)-1 {
			params = append(params, t.variadic(prototype, values)...)
		}
	}
	return values, pointers, nil
}

// variadic returns the further arguments: those that a format asks for, or else some of no known type.
func (t *tracer) variadic(prototype *ctype.Type, fixed []Value) []ctype.Param {
	const most = 16
	if runtime.GOOS == "darwin" && t.abi.pushed == 0 {
		return nil // Apple's arm64 passes them apart from the others
	}
	format := fixed[len(fixed)-1].String
	if prototype.Format.Style == 0 || format == nil {
		return make([]ctype.Param, max(0, t.request.Registers-len(fixed)))
	}
	var params []ctype.Param
	types, _ := ctype.ModelOf(8, false).FormatArguments(prototype.Format.Style, *format) // a bad format still gives those before its fault
	for _, typ := range types {
		if len(params) == most || typ.Size() > 8 {
			break
		}
		params = append(params, ctype.Param{Type: typ})
	}
	return params
}

// mayBeText includes wide integers, since a recovered prototype often has one for a pointer.
func mayBeText(typ *ctype.Type) bool { return typ == nil || typ.Size() == 8 && !isFloat(typ) }

func isConstText(typ *ctype.Type) bool {
	return typ != nil && typ.Pointee() != nil && typ.Pointee().Size() == 1 && typ.Pointee().IsConst()
}

func (t *tracer) value(ctx context.Context, raw uint64, typ *ctype.Type) (v Value, err error) {
	if v.Value = hex(raw); typ != nil {
		v.Type = typ.String()
		unused := 64 - 8*min(8, max(1, typ.Size()))
		switch under := typ.Under(); {
		case isFloat(typ) && typ.Size() == 4:
			v.Value = fmt.Sprint(math.Float32frombits(uint32(raw)))
		case isFloat(typ):
			v.Value = fmt.Sprint(math.Float64frombits(raw))
		case typ.Pointee() != nil:
		case under.Signed:
			v.Value = fmt.Sprint(int64(raw) << unused >> unused)
		default:
			v.Value = fmt.Sprint(raw << unused >> unused)
		}
	}
	if mayBeText(typ) {
		v.String, v.Cut, err = t.text(ctx, raw, isConstText(typ))
	}
	return v, err
}

// text returns the string at addr. Unless it is declared to be one, it must look like text.
func (t *tracer) text(ctx context.Context, addr uint64, declared bool) (_ *string, cut bool, _ error) {
	const lowest, highest = 0x1000, 1 << 56 // nothing is mapped outside these
	if addr < lowest || addr >= highest {
		return nil, false, nil
	}
	data, err := t.d.read(ctx, addr, t.request.StringBytes+1)
	if len(data) == 0 {
		return nil, false, err
	}
	data, _, ended := bytes.Cut(data, []byte{0})
	data = data[:min(len(data), t.request.StringBytes)]
	for trim := 1; !ended && trim < utf8.UTFMax && len(data) > 0 && !utf8.Valid(data); trim++ {
		data = data[:len(data)-1]
	}
	unprintable := func(r rune) bool {
		return r == utf8.RuneError || !unicode.IsPrint(r) && !strings.ContainsRune("\t\r\n\x1b", r)
	}
	if !declared && (len(data) < 2 || bytes.ContainsFunc(data, unprintable)) {
		return nil, false, err
	}
	return new(string(data)), !ended, err
}

// complete records the result of a call, and what it wrote through its arguments.
func (t *tracer) complete(ctx context.Context, s stop, f *frame) error {
	call := &t.Events[f.event]
	call.Returned = true
	for i, addr := range f.pointers {
		now, cut, err := t.text(ctx, addr, false)
		if err != nil {
			return err
		}
		if argument := &call.Arguments[i]; now != nil && (argument.String == nil || *argument.String != *now) {
			argument.After, argument.Cut = now, argument.Cut || cut
		}
	}
	var typ *ctype.Type
	if prototype := t.request.Functions[f.function].Type; prototype != nil {
		if typ = prototype.Elem; typ.Under().Kind == ctype.Void {
			return nil
		}
	}
	raw, err := t.nextArgument(ctx, &cursor{stop: stop{thread: s.thread, arguments: []uint64{s.result}}}, typ)
	if err != nil {
		return err
	}
	result, err := t.value(ctx, raw, typ)
	call.Result = &result
	return err
}
