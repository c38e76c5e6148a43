// Command errordocs prints docs/errors.md, from the source file that declares the error codes.
package main

import (
	_ "embed"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"log"
	"os"
	"strings"

	"github.com/grantway/grantway/runtime/fault"
	"github.com/grantway/grantway/runtime/frontend/mcp"
	"github.com/grantway/grantway/runtime/protocol"
)

//go:embed intro.txt
var intro string

func main() {
	file, err := parser.ParseFile(token.NewFileSet(), os.Args[1], nil, parser.ParseComments)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(intro)
	for node := range ast.Preorder(file) {
		constant, ok := node.(*ast.ValueSpec)
		if !ok || constant.Type == nil || types.ExprString(constant.Type) != "Code" {
			continue
		}
		code := fault.Code(strings.Trim(types.ExprString(constant.Values[0]), `"`))
		meaning := strings.TrimSpace(constant.Comment.Text())
		if meaning == "" || code.Status() == 0 {
			log.Fatalf("%s needs a status, and a comment on its line", code)
		}
		fmt.Printf("| `%s` | %d | %s | %s |\n", code, code.Status(), overMCP(code), meaning)
	}
}

func overMCP(code fault.Code) string {
	legacy, modern := mcp.FormOf(code, false), mcp.FormOf(code, true)
	switch {
	case code == fault.ToolFailed:
		return "the tool's own error, unchanged"
	case code == fault.NoTools, code == fault.AgentRunDisabled:
		return "never"
	case legacy.ToolError:
		return "tool"
	case legacy != modern:
		return fmt.Sprintf("protocol %d, or %d from %s; HTTP %d", legacy.RPCCode, modern.RPCCode, protocol.Rev20260728, modern.HTTPStatus)
	default:
		return fmt.Sprintf("protocol %d; HTTP %d", legacy.RPCCode, legacy.HTTPStatus)
	}
}
