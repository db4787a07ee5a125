package promises_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"rea/internal/bridge"
	"rea/internal/testenv"
)

// sources calls visit with each Go file of the product under these folders.
func sources(t *testing.T, visit func(source []byte), folders ...string) {
	for _, folder := range folders {
		err := filepath.WalkDir(filepath.Join(testenv.Root(), folder), func(path string, _ fs.DirEntry, err error) error {
			if strings.HasSuffix(path, ".go") && !strings.HasSuffix(path, "_test.go") && !strings.Contains(path, "testenv") {
				visit(must(os.ReadFile(path)))
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
}

func TestVariables(t *testing.T) {
	o, name := offer{}, regexp.MustCompile(`"((?:REA|GHIDRA|HOPPER|N8N|MCP)_[A-Z0-9_]*[A-Z0-9])"`)
	sources(t, func(source []byte) {
		for _, match := range name.FindAllSubmatch(source, -1) {
			o[string(match[1])] = terms{}
		}
	}, "internal", "streamhttp")
	for _, setting := range bridge.Settings() {
		delete(o, setting.Name) // REA_COMMAND looks like a whole name
		o[bridge.EnvPrefix+setting.Name] = terms{}
	}
	hold(t, "variables", o)
}

// addName records an exported name. The names of a function's parameters are no part of its type.
func (o offer) addName(within string, name *ast.Ident, typ ast.Expr) {
	if !name.IsExported() {
		return
	}
	o[within+name.Name] = terms{}
	switch typ := typ.(type) {
	case nil:
	case *ast.StructType:
		for _, field := range typ.Fields.List {
			for _, member := range field.Names {
				o.addName(name.Name+".", member, field.Type)
			}
		}
	case *ast.FuncType:
		o[within+name.Name]["is"] = "func" + typesOf(typ.Params) + typesOf(typ.Results)
	default:
		o[within+name.Name]["is"] = types.ExprString(typ)
	}
}

func typesOf(fields *ast.FieldList) string {
	var list []string
	for i := 0; fields != nil && i < len(fields.List); i++ {
		for range max(1, len(fields.List[i].Names)) {
			list = append(list, types.ExprString(fields.List[i].Type))
		}
	}
	return "(" + strings.Join(list, ", ") + ")"
}

func TestExportedGoNames(t *testing.T) {
	o := offer{}
	sources(t, func(source []byte) {
		ast.Inspect(must(parser.ParseFile(token.NewFileSet(), "", source, 0)), func(node ast.Node) bool {
			switch node := node.(type) {
			case *ast.FuncDecl:
				if node.Recv == nil {
					o.addName("", node.Name, node.Type)
				} else if receiver := strings.TrimPrefix(types.ExprString(node.Recv.List[0].Type), "*"); token.IsExported(receiver) {
					o.addName(receiver+".", node.Name, node.Type)
				}
			case *ast.TypeSpec:
				o.addName("", node.Name, node.Type)
			case *ast.ValueSpec:
				for _, name := range node.Names {
					o.addName("", name, node.Type)
				}
			default:
				return true
			}
			return false
		})
	}, "streamhttp")
	hold(t, "streamhttp", o)
}
