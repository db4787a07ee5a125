package metadata

import (
	"fmt"
	"strconv"
	"strings"
)

// Table is the number of a metadata table.
type Table uint8

// The tables of ECMA-335 II.22, with the pointer and edit tables that the runtime also reads.
const (
	Module Table = iota
	TypeRef
	TypeDef
	FieldPtr
	Field
	MethodPtr
	MethodDef
	ParamPtr
	Param
	InterfaceImpl
	MemberRef
	Constant
	CustomAttribute
	FieldMarshal
	DeclSecurity
	ClassLayout
	FieldLayout
	StandAloneSig
	EventMap
	EventPtr
	Event
	PropertyMap
	PropertyPtr
	Property
	MethodSemantics
	MethodImpl
	ModuleRef
	TypeSpec
	ImplMap
	FieldRVA
	EncLog
	EncMap
	Assembly
	AssemblyProcessor
	AssemblyOS
	AssemblyRef
	AssemblyRefProcessor
	AssemblyRefOS
	File
	ExportedType
	ManifestResource
	NestedClass
	GenericParam
	MethodSpec
	GenericParamConstraint
	tableCount

	// UserString marks the token of a literal; its row is an offset in the #US heap.
	UserString Table = 0x70
	unused     Table = 0xff
)

// Token names a row of a table. Rows count from 1.
type Token uint32

const maxRow = 1<<24 - 1

// Token returns the token of a row. One that no token can hold becomes row 0, which is nothing.
func (t Table) Token(row uint32) Token {
	if row > maxRow {
		row = 0
	}
	return Token(t)<<24 | Token(row)
}

// Table returns the token's table.
func (t Token) Table() Table { return Table(t >> 24) }

// Row returns the token's row.
func (t Token) Row() uint32 { return uint32(t & maxRow) }

func (t Token) String() string { return fmt.Sprintf("0x%08x", uint32(t)) }

// MarshalText implements encoding.TextMarshaler.
func (t Token) MarshalText() ([]byte, error) { return []byte(t.String()), nil }

// UnmarshalText reads eight hexadecimal digits, with or without 0x, as other tools print them.
func (t *Token) UnmarshalText(text []byte) error {
	digits := strings.TrimPrefix(strings.ToLower(string(text)), "0x")
	value, err := strconv.ParseUint(digits, 16, 32)
	if err != nil || len(digits) < 7 {
		return fmt.Errorf("%.40q is not a token such as 0x06000001", text)
	}
	*t = Token(value)
	return nil
}

// columnType is an index into the Table of the same number, or one of these.
type columnType uint8

const (
	u16 columnType = 0x40 + iota
	u32
	str
	guid
	blob
	typeDefOrRef
	hasConstant
	hasAttribute
	hasMarshal
	hasSecurity
	memberParent
	hasSemantics
	methodDefOrRef
	memberForwarded
	implementation
	attributeType
	resolutionScope
	typeOrMethodDef
)

// coded lists the tables that each coded index chooses among (II.24.2.6).
var coded = [...][]Table{
	typeDefOrRef: {TypeDef, TypeRef, TypeSpec},
	hasConstant:  {Field, Param, Property},
	hasAttribute: {
		MethodDef, Field, TypeRef, TypeDef, Param, InterfaceImpl, MemberRef, Module, DeclSecurity, Property, Event, StandAloneSig,
		ModuleRef, TypeSpec, Assembly, AssemblyRef, File, ExportedType, ManifestResource, GenericParam, GenericParamConstraint, MethodSpec,
	},
	hasMarshal:      {Field, Param},
	hasSecurity:     {TypeDef, MethodDef, Assembly},
	memberParent:    {TypeDef, TypeRef, ModuleRef, MethodDef, TypeSpec},
	hasSemantics:    {Event, Property},
	methodDefOrRef:  {MethodDef, MemberRef},
	memberForwarded: {Field, MethodDef},
	implementation:  {File, AssemblyRef, ExportedType},
	attributeType:   {unused, unused, MethodDef, MemberRef, unused},
	resolutionScope: {Module, ModuleRef, AssemblyRef, TypeRef},
	typeOrMethodDef: {TypeDef, MethodDef},
}

const maxColumns = 9

var schema = [tableCount][]columnType{
	Module:                 {u16, str, guid, guid, guid},
	TypeRef:                {resolutionScope, str, str},
	TypeDef:                {u32, str, str, typeDefOrRef, columnType(Field), columnType(MethodDef)},
	FieldPtr:               {columnType(Field)},
	Field:                  {u16, str, blob},
	MethodPtr:              {columnType(MethodDef)},
	MethodDef:              {u32, u16, u16, str, blob, columnType(Param)},
	ParamPtr:               {columnType(Param)},
	Param:                  {u16, u16, str},
	InterfaceImpl:          {columnType(TypeDef), typeDefOrRef},
	MemberRef:              {memberParent, str, blob},
	Constant:               {u16, hasConstant, blob},
	CustomAttribute:        {hasAttribute, attributeType, blob},
	FieldMarshal:           {hasMarshal, blob},
	DeclSecurity:           {u16, hasSecurity, blob},
	ClassLayout:            {u16, u32, columnType(TypeDef)},
	FieldLayout:            {u32, columnType(Field)},
	StandAloneSig:          {blob},
	EventMap:               {columnType(TypeDef), columnType(Event)},
	EventPtr:               {columnType(Event)},
	Event:                  {u16, str, typeDefOrRef},
	PropertyMap:            {columnType(TypeDef), columnType(Property)},
	PropertyPtr:            {columnType(Property)},
	Property:               {u16, str, blob},
	MethodSemantics:        {u16, columnType(MethodDef), hasSemantics},
	MethodImpl:             {columnType(TypeDef), methodDefOrRef, methodDefOrRef},
	ModuleRef:              {str},
	TypeSpec:               {blob},
	ImplMap:                {u16, memberForwarded, str, columnType(ModuleRef)},
	FieldRVA:               {u32, columnType(Field)},
	EncLog:                 {u32, u32},
	EncMap:                 {u32},
	Assembly:               {u32, u16, u16, u16, u16, u32, blob, str, str},
	AssemblyProcessor:      {u32},
	AssemblyOS:             {u32, u32, u32},
	AssemblyRef:            {u16, u16, u16, u16, u32, blob, str, str, blob},
	AssemblyRefProcessor:   {u32, columnType(AssemblyRef)},
	AssemblyRefOS:          {u32, u32, u32, columnType(AssemblyRef)},
	File:                   {u32, str, blob},
	ExportedType:           {u32, u32, str, str, implementation},
	ManifestResource:       {u32, u32, str, implementation},
	NestedClass:            {columnType(TypeDef), columnType(TypeDef)},
	GenericParam:           {u16, u16, typeOrMethodDef, str},
	MethodSpec:             {methodDefOrRef, blob},
	GenericParamConstraint: {columnType(GenericParam), typeDefOrRef},
}

// Column is the position of a column in its table.
type Column uint8

// The columns that are read, a table to a line. Tables that agree share a line.
const (
	ModuleName, ModuleID                                                                   Column = 1, 2
	TypeScope, TypeFlags, TypeName, TypeNamespace, TypeExtends, TypeFields, TypeMethods    Column = 0, 0, 1, 2, 3, 4, 5
	MemberFlags, MemberParent, MemberName, MemberSignature, EventType                      Column = 0, 0, 1, 2, 2 // Field, MemberRef, Property, Event
	MethodRVA, MethodImplFlags, MethodFlags, MethodName, MethodSignature, MethodParameters Column = 0, 1, 2, 3, 4, 5
	ParamFlags, ParamSequence, ParamName                                                   Column = 0, 1, 2
	InterfaceClass, InterfaceType                                                          Column = 0, 1
	ConstantType, ConstantParent, ConstantValue                                            Column = 0, 1, 2
	AttributeParent, AttributeConstructor, AttributeValue                                  Column = 0, 1, 2
	MarshalParent, MarshalType                                                             Column = 0, 1
	LayoutPacking, LayoutSize, LayoutParent                                                Column = 0, 1, 2
	FieldPlace, FieldPlaced                                                                Column = 0, 1 // FieldLayout, FieldRVA
	OnlyColumn                                                                             Column = 0    // StandAloneSig, TypeSpec, ModuleRef, pointers
	MapParent, MapList                                                                     Column = 0, 1 // EventMap, PropertyMap
	SemanticsKind, SemanticsMethod, SemanticsOwner                                         Column = 0, 1, 2
	OverrideBody, OverrideDeclaration                                                      Column = 1, 2
	ImportFlags, ImportMember, ImportName, ImportModule                                    Column = 0, 1, 2, 3
	AssemblyVersion, AssemblyRefVersion                                                    Column = 1, 0 // then 3 more numbers, flags, key, name, culture
	ResourceOffset, ResourceFlags, ResourceName, ResourceImplementation                    Column = 0, 1, 2, 3
	NestedType, NestedIn                                                                   Column = 0, 1
	GenericNumber, GenericFlags, GenericOwner, GenericName                                 Column = 0, 1, 2, 3
	SpecMethod, SpecArguments                                                              Column = 0, 1
	ConstraintOwner, ConstraintType                                                        Column = 0, 1
)
